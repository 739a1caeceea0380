"""The other ways to run BLIP that the benchmarks compare with. Each has `ask(path, question)`."""

from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from torch.export import Dim

from vqakit.models.blip.checkpoint import DEFAULT_ID, DEFAULT_REVISION
from vqakit.models.blip.runtime import openvino  # also switches telemetry off
from vqakit.models.devices import limit_torch_threads
from vqakit.storage import cache_folder, replacing

_MAX_TOKENS = 20


def _open(picture: Path | Image.Image) -> Image.Image:
    return (Image.open(picture) if isinstance(picture, Path) else picture).convert("RGB")


def _processor():
    from transformers import BlipProcessor

    return BlipProcessor.from_pretrained(DEFAULT_ID, revision=DEFAULT_REVISION)


def _network():
    from transformers import BlipForQuestionAnswering

    return BlipForQuestionAnswering.from_pretrained(DEFAULT_ID, revision=DEFAULT_REVISION).eval()


class Transformers:
    """Float32, as on the model card."""

    def __init__(self) -> None:
        limit_torch_threads()
        self.processor, self.network = _processor(), _network()

    def ask(self, path: Path, question: str) -> str:
        inputs = self.processor(_open(path), question, return_tensors="pt")
        tokens = self.network.generate(**inputs, max_new_tokens=_MAX_TOKENS)
        return self.processor.decode(tokens[0], skip_special_tokens=True)

    def ask_all(self, path: Path, questions: list[str]) -> list[str]:
        """The same answers as `ask`, sooner: the image tower runs once. Not for timing."""
        with torch.no_grad():
            image = self.network.vision_model(**self.processor(_open(path), return_tensors="pt"))
        with patch.object(self.network.vision_model, "forward", return_value=image):
            return [self.ask(path, question) for question in questions]


class OpenVinoNncf:
    """The three towers of transformers' BLIP on OpenVINO, each through `nncf.quantize`."""

    _TOWERS = ("vision", "encoder", "decoder")

    def __init__(self, calibration: Sequence[tuple[Path, str]]) -> None:
        self.processor = _processor()
        self.start, self.end = len(self.processor.tokenizer), self.processor.tokenizer.sep_token_id
        paths = [cache_folder("benchmarks", "nncf") / f"{name}.xml" for name in self._TOWERS]
        if not (done := paths[0].with_name("done")).exists():
            self._quantize(calibration, paths)
            with replacing(done) as scratch:
                scratch.touch()
        self.vision, self.encoder, self.decoder = map(_compile, paths)

    def ask(self, path: Path, question: str) -> str:
        return self.answer(self.see(path), question)

    def ask_all(self, path: Path, questions: list[str]) -> list[str]:
        image = self.see(path)
        return [self.answer(image, question) for question in questions]

    def see(self, path: Path) -> np.ndarray:
        return self.vision([self.processor(_open(path), return_tensors="np")["pixel_values"]])[0]

    def answer(self, image: np.ndarray, question: str) -> str:
        states = self.encoder([self.processor(text=question, return_tensors="np").input_ids, image])
        tokens = [self.start]
        while tokens[-1] != self.end and len(tokens) <= _MAX_TOKENS:
            tokens.append(int(self.decoder([np.array([tokens]), states[0]])[0].argmax()))
        return self.processor.decode(tokens[1:], skip_special_tokens=True)

    def _quantize(self, calibration: Sequence[tuple[Path, str]], paths: list[Path]) -> None:
        import nncf

        graphs = _export(_network())
        floats = [_compile(graph) for graph in graphs]
        inputs: list[list[list[np.ndarray]]] = [[], [], []]

        def recording(tower: int):
            return lambda arrays: inputs[tower].append(arrays) or floats[tower](arrays)

        self.vision, self.encoder, self.decoder = map(recording, range(3))
        for path, question in calibration:
            self.ask(path, question)
        floats.clear()
        for graph, seen, path in zip(graphs, inputs, paths, strict=True):
            quantized = nncf.quantize(
                graph, nncf.Dataset(seen), model_type=nncf.ModelType.TRANSFORMER
            )
            openvino.save_model(quantized, path)


def _compile(graph: Path | openvino.Model) -> openvino.CompiledModel:
    return openvino.Core().compile_model(graph, "CPU")


class _Tower(torch.nn.Module):
    def __init__(self, part: torch.nn.Module, run) -> None:
        super().__init__()
        self.part, self.run = part, run

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.run(self.part, *inputs)


def _export(network) -> list[openvino.Model]:
    def vision(part, pixels):
        return part(pixel_values=pixels)[0]

    def encoder(part, tokens, image):
        return part(input_ids=tokens, encoder_hidden_states=image)[0]

    def decoder(part, tokens, question):
        outputs = part(tokens, encoder_hidden_states=question, use_cache=False, logits_to_keep=1)
        return outputs.logits[0, -1]

    tokens, free = torch.ones(1, 5, dtype=torch.long), {1: Dim.DYNAMIC}
    towers = [
        (network.vision_model, vision, [torch.zeros(1, 3, 384, 384)], [None]),
        (network.text_encoder, encoder, [tokens, torch.zeros(1, 577, 768)], [free, None]),
        (network.text_decoder, decoder, [tokens, torch.zeros(1, 7, 768)], [free, free]),
    ]
    graphs = []
    for part, run, examples, varying in towers:
        with torch.no_grad():
            program = torch.export.export(
                _Tower(part, run), tuple(examples), dynamic_shapes=(tuple(varying),)
            )
        shapes = [
            openvino.PartialShape(
                [-1 if axis in (axes or ()) else n for axis, n in enumerate(each.shape)]
            )
            for each, axes in zip(examples, varying, strict=True)
        ]
        graphs.append(openvino.convert_model(program, input=shapes))
    return graphs
