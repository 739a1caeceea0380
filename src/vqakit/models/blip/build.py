"""Building the fast engine from the PyTorch network, and checking it against float32."""

import logging
from collections.abc import Callable, Iterator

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
    has_narrow_sums,
    quantize_statically,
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

    def build(eight_bits: bool) -> FastEngine:
        stages = []
        with progress("Building the engine", len(STAGES)) as advance:
            for stage in _stages(network, eight_bits):
                stages.append(stage)
                advance(1)
        return FastEngine(stages)

    return list(_checked(build, network, words).stages)


def build_reading(network: Blip, words: Words, engine: FastEngine) -> openvino.CompiledModel:
    """The `read` stage of a network that differs from the engine's in nothing else."""

    def build(eight_bits: bool) -> FastEngine:
        graph = export_read(network, _image_tokens(engine.stages[0]))
        return engine.reading_with(_compiled(graph, compress=eight_bits))

    return _checked(build, network, words).stages[STAGES.index("read")]


def _checked(build: Callable[[bool], FastEngine], network: Blip, words: Words) -> FastEngine:
    expected = _first_words(TorchEngine(network), network, words)
    for eight_bits in (True, False):
        engine = build(eight_bits)
        found = _first_words(engine, network, words)
        if np.abs(found - expected).sum(axis=1).mean() / 2 <= _TOLERANCE:
            return engine
        if eight_bits:
            _log.warning("This CPU gets 8-bit arithmetic wrong; building a slower, exact engine.")
    raise VqaError("OpenVINO gives wrong results on this CPU. Use the precision full.")


def _stages(network: Blip, eight_bits: bool) -> Iterator[openvino.CompiledModel]:
    tuning = Tuning.shipped(network) if eight_bits else None

    def for_images(graph: openvino.Model) -> openvino.CompiledModel:
        if not tuning:
            return _compiled(graph, compress=eight_bits)
        quantize_statically(graph, tuning.input_grid, narrow=has_narrow_sums(settings()))
        # Only here: in bfloat16 the masked attention of the text stages gives garbage.
        has_bfloat16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        return _compiled(graph, "bf16" if has_bfloat16 else "f32", compress=False)

    yield (see := for_images(export_see(network, tuning.merger() if tuning else None)))
    yield for_images(export_remember(network, _image_tokens(see)))
    yield _compiled(export_read(network, _image_tokens(see)), compress=eight_bits)
    yield _compiled(export_write(network), compress=eight_bits)


def _compiled(
    graph: openvino.Model, precision: str = "f32", *, compress: bool
) -> openvino.CompiledModel:
    if compress:
        compress_weights(graph)
    return openvino.Core().compile_model(graph, "CPU", settings(precision))


def _image_tokens(see: openvino.CompiledModel) -> int:
    return int(see.output(1).shape[-1])


def _first_words(engine: Engine, network: Blip, words: Words) -> Floats:
    """How likely each word is to start the answer, for some questions about a portrait."""
    portrait = read_image(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    reader = Reader(engine, words, network.sizes)
    return np.exp(reader.read(reader.see(portrait), _CHECK_QUESTIONS).opening.tokens)
