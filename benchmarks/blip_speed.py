"""Time vqakit and its peers, taking turns on the same new photos.

python -m benchmarks.blip_speed DAQUAR_FOLDER
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from PIL import Image

import vqakit
from benchmarks.photos import calibration_questions, photos
from benchmarks.timing import print_table, seconds_after_rest
from vqakit.models.blip.checkpoint import DEFAULT_ID, DEFAULT_REVISION
from vqakit.storage import cache_folder

SHORTEST_SCRIPT = f"""
import sys
from PIL import Image
from transformers import BlipForQuestionAnswering, BlipProcessor
processor = BlipProcessor.from_pretrained("{DEFAULT_ID}", revision="{DEFAULT_REVISION}")
model = BlipForQuestionAnswering.from_pretrained("{DEFAULT_ID}", revision="{DEFAULT_REVISION}")
inputs = processor(Image.open(sys.argv[1]).convert("RGB"), sys.argv[2], return_tensors="pt")
print(processor.decode(model.generate(**inputs)[0], skip_special_tokens=True))
"""
# A child's peak memory starts at its parent's size, so a small process in between measures it.
MEASURE_CHILD = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
OURS, STOCK, NNCF = "vqakit", "transformers", "OpenVINO + NNCF"

type Asked = tuple[Path, list[str]]

results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))


def timed(work: str, who: str, function: Callable[..., object], *arguments: object) -> None:
    results[f"{work}, ms"][who].append(1000 * seconds_after_rest(function, *arguments))


def time_in_process(daquar: Path, asked: list[Asked], count: int) -> None:
    from benchmarks.blip_peers import OpenVinoNncf, Transformers

    ours, stock = vqakit.load(device="cpu"), Transformers()
    nncf = OpenVinoNncf(calibration_questions(daquar))
    contenders = {OURS: ours, STOCK: stock, NNCF: nncf}
    for path, questions in asked[-3:]:
        for contender in contenders.values():
            contender.ask(path, questions[0])

    for path, (first, second, *_) in asked[:count]:
        for who, contender in contenders.items():
            timed("New photo and one question", who, contender.ask, path, first)
        work = "Another question on that photo"
        timed(work, OURS, ours.ask, path, second)
        timed(work, STOCK, stock.ask, path, second)
        timed(work, NNCF, nncf.answer, nncf.see(path), second)

    def stock_loop(path: Path, questions: list[str]) -> list[str]:
        return [stock.ask(path, question) for question in questions]

    def nncf_loop(path: Path, questions: list[str]) -> list[str]:
        image = nncf.see(path)
        return [nncf.answer(image, question) for question in questions]

    many = [(path, questions[:10]) for path, questions in asked[count:-3] if len(questions) >= 10]
    for path, questions in many[: max(1, count // 6)]:
        for who, loop in {OURS: ours.ask, STOCK: stock_loop, NNCF: nncf_loop}.items():
            timed("Ten questions on a new photo", who, loop, path, questions)

    large = cache_folder("benchmarks") / "large.jpg"
    for path, questions in asked[: max(1, count // 10)]:
        Image.open(path).convert("RGB").resize((8160, 6120)).save(large, quality=92)
        for who, contender in contenders.items():
            timed("A 50-megapixel JPEG and one question", who, contender.ask, large, questions[0])


def time_whole_processes(asked: list[Asked]) -> None:
    commands = {
        OURS: [Path(sys.executable).with_name("vqa"), "ask"],
        STOCK: [sys.executable, "-c", SHORTEST_SCRIPT],
    }
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""}
    for path, questions in asked:
        for who, command in commands.items():
            measure = [sys.executable, "-c", MEASURE_CHILD, *command, path, questions[0]]
            seconds, peak = map(float, subprocess.check_output(measure, env=offline).split())
            results["Whole process, ms"][who].append(1000 * seconds)
            results["Its peak memory, MB"][who].append(
                peak / 1024 ** (1 + (sys.platform == "darwin"))
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("daquar", type=Path)
    parser.add_argument("--photos", type=int, default=30)
    arguments = parser.parse_args()
    asked = [
        (path, list(dict.fromkeys(example.question for example in examples)))
        for path, examples in photos(arguments.daquar, "test")
    ]
    asked = [(path, questions) for path, questions in asked if len(questions) >= 2]
    time_in_process(arguments.daquar, asked, arguments.photos)
    time_whole_processes(asked[: max(1, arguments.photos // 6)])
    print_table(results, OURS, [STOCK, NNCF], ",.1f")


if __name__ == "__main__":
    main()
