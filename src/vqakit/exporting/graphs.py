"""Writing a PyTorch module as an ONNX file whose inputs, outputs and variable axes have names."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from vqakit.errors import VqaError

OPSET = 20


class Input(NamedTuple):
    name: str
    example: Tensor
    #: The names of the axes whose size may vary.
    variable: Mapping[int, str] = {}


class Graph(NamedTuple):
    """`inputs` are nested in lists as the arguments of the module are."""

    module: nn.Module
    inputs: Sequence[Input | list[Input]]
    outputs: Sequence[str]


def write_graph(graph: Graph, path: Path) -> None:
    def nested(field: Callable[[Input], object]) -> tuple[object, ...]:
        return tuple(
            field(each) if isinstance(each, Input) else list(map(field, each))
            for each in graph.inputs
        )

    names: list[str] = []
    nested(lambda each: names.append(each.name))
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                graph.module.eval(),
                nested(lambda each: each.example),
                dynamic_shapes=nested(lambda each: dict(each.variable)),
                input_names=names,
                output_names=graph.outputs,
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0][:300]
        raise VqaError(f"PyTorch cannot write this model's {path.name}: {reason}") from error
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with the user's paths in them
    program.save(path)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's remarks are about its own insides."""
    loggers = [logging.getLogger(name) for name in ("torch.onnx", "onnxscript", "onnx_ir")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
