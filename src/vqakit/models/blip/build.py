"""Building the fast engine from the PyTorch network, and checking it against float32."""

import logging
from collections.abc import Callable

import numpy as np
from matplotlib.cbook import get_sample_data

from vqakit.errors import VqaError
from vqakit.images import read_image
from vqakit.models.blip.engine import Engine
from vqakit.models.blip.export import export_read, export_remember, export_see, export_write
from vqakit.models.blip.fast_engine import STAGES, FastEngine, settings
from vqakit.models.blip.network import Blip
from vqakit.models.blip.quantize import (
    Floats,
    compress_weights,
    quantize_statically,
    safe_weight_limit,
)
from vqakit.models.blip.reading import Reader
from vqakit.models.blip.runtime import openvino
from vqakit.models.blip.torch_engine import TorchEngine
from vqakit.models.blip.tuning import Tuning
from vqakit.models.blip.words import Words
from vqakit.progress import progress

_CHECK_QUESTIONS = (
    "What is this?",
    "What is behind the person on the left?",
    "What color is the hat?",
    "How many stars are there?",
    "What is her job?",
    "Is she smiling?",
)
# The share of the answers' probability that may move. A sound engine moves about 0.04.
_TOLERANCE = 0.2

_log = logging.getLogger(__name__)


def build_stages(network: Blip, words: Words) -> list[openvino.CompiledModel]:
    """The fastest stages that agree with float32 on this CPU."""
    expected = _first_words(TorchEngine(network), network, words)
    for eight_bits in (True, False):
        with progress("Building the engine", len(STAGES)) as advance:
            stages = compile_stages(network, advance, eight_bits=eight_bits)
        found = _first_words(FastEngine(stages), network, words)
        if np.abs(found - expected).sum(axis=1).mean() / 2 <= _TOLERANCE:
            return stages
        if eight_bits:
            _log.warning("This CPU gets 8-bit arithmetic wrong; building a slower, exact engine.")
    raise VqaError("OpenVINO gives wrong results on this CPU. Use the precision full.")


def compile_stages(
    network: Blip, advance: Callable[[int], None], *, eight_bits: bool
) -> list[openvino.CompiledModel]:
    core = openvino.Core()
    tuning = Tuning.shipped(network) if eight_bits else None

    def compiled(graph: openvino.Model, precision: str = "f32") -> openvino.CompiledModel:
        stage = core.compile_model(graph, "CPU", settings(precision))
        advance(1)
        return stage

    def compressed(graph: openvino.Model) -> openvino.Model:
        if eight_bits:
            compress_weights(graph)
        return graph

    def for_images(graph: openvino.Model) -> openvino.CompiledModel:
        if not tuning:
            return compiled(compressed(graph))
        quantize_statically(graph, tuning.input_grid, safe_weight_limit(settings()))
        # Only here: in bfloat16 the masked attention of the text stages gives garbage.
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        return compiled(graph, "bf16" if has_bfloat16 else "f32")

    see = for_images(export_see(network, tuning.merger() if tuning else None))
    image_tokens = see.output(1).shape[-1]
    return [
        see,
        for_images(export_remember(network, image_tokens)),
        compiled(compressed(export_read(network, image_tokens))),
        compiled(compressed(export_write(network))),
    ]


def _first_words(engine: Engine, network: Blip, words: Words) -> Floats:
    """How likely each word is to start the answer, for some questions about a portrait."""
    portrait = read_image(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    reader = Reader(engine, words, network.sizes)
    return np.exp(reader.read(reader.see(portrait), _CHECK_QUESTIONS).first_tokens())
