"""Time vqakit and transformers in float16 on a GPU, taking turns on the same photos.

Every contender ends by reading its answers from the GPU, so none needs a wait.

python -m benchmarks.gpu_speed DAQUAR_FOLDER [--model FOLDER]
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from PIL import Image
from torch.utils.data import DataLoader
from transformers import BlipForQuestionAnswering, BlipProcessor

import vqakit
from benchmarks.timing import print_table, seconds
from vqakit.data import Dataset, folder_dataset
from vqakit.models.blip.checkpoint import DEFAULT_ID

OURS, STOCK, LOADED = "vqakit", "transformers", "transformers, 8 loader processes"
_BATCH = 64

type Asked = tuple[Path, str]

results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))


class Transformers:
    def __init__(self, name: str, device: str) -> None:
        self.processor, self.device = BlipProcessor.from_pretrained(name), device
        self.network = BlipForQuestionAnswering.from_pretrained(name, dtype=torch.float16)
        self.network.to(device).eval()

    def ask(self, path: Path, questions: list[str]) -> list[str]:
        return self._answer(*self._prepare([(path, question) for question in questions]))

    def ask_all(self, asked: Sequence[Asked], workers: int) -> list[str]:
        batches = DataLoader(
            asked,
            _BATCH,
            collate_fn=self._prepare,
            num_workers=workers,
            pin_memory=bool(workers),
            multiprocessing_context="fork" if workers else None,
        )
        return [answer for batch in batches for answer in self._answer(*batch)]

    def _prepare(self, asked: Sequence[Asked]) -> tuple[torch.Tensor, ...]:
        """Each photo of a batch is decoded and resized once."""
        paths, questions = zip(*asked, strict=True)
        distinct = list(dict.fromkeys(paths))
        pictures = [Image.open(path).convert("RGB") for path in distinct]
        inputs = self.processor(pictures, list(questions), padding=True, return_tensors="pt")
        owners = torch.tensor(list(map(distinct.index, paths)))
        return inputs.pixel_values, owners, inputs.input_ids, inputs.attention_mask

    def _answer(self, *tensors: torch.Tensor) -> list[str]:
        pixels, owners, tokens, mask = (tensor.to(self.device) for tensor in tensors)
        answers = self.network.generate(tokens, pixels.half()[owners], mask, max_new_tokens=20)
        return self.processor.batch_decode(answers, skip_special_tokens=True)


def time_asking(ours: vqakit.Model, stock: Transformers, data: Dataset, count: int) -> None:
    asked = defaultdict(dict)
    for example in data:
        asked[data.image(example.image_name)][example.question] = None
    photos = [(path, list(questions)) for path, questions in asked.items() if len(questions) >= 2]
    many = [(path, questions[:10]) for path, questions in photos[count:] if len(questions) >= 10]
    turns = [("Ten questions on a new photo", *photo) for photo in many[:count]]
    for path, (first, second, *_) in photos[:count]:
        turns.append(("New photo and one question", path, [first]))
        turns.append(("Another question on that photo", path, [second]))
    for _ in range(2):  # the first round warms both up
        results.clear()
        for work, path, questions in turns:
            for who, contender in {OURS: ours, STOCK: stock}.items():
                results[f"{work}, ms"][who].append(1000 * seconds(contender.ask, path, questions))


def time_bulk(ours: vqakit.Model, stock: Transformers, data: Dataset, work: str) -> None:
    asked = [(data.image(example.image_name), example.question) for example in data]
    with tempfile.TemporaryDirectory() as folder:
        contenders = {
            OURS: partial(vqakit.predict, data, Path(folder, "answers.csv"), model=ours),
            STOCK: partial(stock.ask_all, asked, 0),
            LOADED: partial(stock.ask_all, asked, 8),
        }
        for _ in range(3):
            for who, run in contenders.items():
                row = results[f"{work} ({len(data):,}), ms per question"]
                row[who].append(1000 * seconds(run) / len(data))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("daquar", type=Path)
    parser.add_argument("--model", default=DEFAULT_ID)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--photos", type=int, default=50, help="for single questions")
    parser.add_argument("--limit", type=int, help="questions in bulk")
    arguments = parser.parse_args()
    ours = vqakit.load(arguments.model, arguments.device)
    stock = Transformers(arguments.model, arguments.device)
    data = vqakit.read_dataset(arguments.daquar, split="test", limit=arguments.limit)
    time_asking(ours, stock, data, arguments.photos)
    time_bulk(ours, stock, data, "DAQUAR's test questions")
    album = folder_dataset(arguments.daquar / "images", "What is in this room?", arguments.limit)
    time_bulk(ours, stock, album, "One question about each photo")
    print_table(results, OURS, [STOCK, LOADED], ".3g")


if __name__ == "__main__":
    main()
