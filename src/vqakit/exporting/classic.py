"""A classic model as two graphs: `see` has the backbone, and `answer` all that reads words."""

import copy
import json
import logging

import msgspec
import torch
from torch import Tensor, nn

from vqakit.exporting.graphs import Graph, Input
from vqakit.exporting.parcel import Parcel, archive
from vqakit.exporting.stand_ins import use_stand_ins
from vqakit.models.classic.backbones import Backbone, FrozenBackbone
from vqakit.models.classic.feature_files import FeatureTable
from vqakit.models.classic.model import ClassicModel
from vqakit.models.classic.network import Network
from vqakit.models.classic.text import END_OF_QUESTION

_HALF_LIMIT = torch.finfo(torch.float16).max

_log = logging.getLogger(__name__)


def pack_classic(model: ClassicModel) -> Parcel:
    manifest, text, eyes = model.manifest, model.text, model._eyes
    settings = manifest.architecture
    if settings.decoding == "sample":
        _log.warning("%s draws its answers at random. Its export gives the likeliest.", model.name)
    network = copy.deepcopy(model.network).cpu()
    vocabularies = {"questions": text.words.entries, "answers": text.answers.entries}
    files = {"vocabularies.json": json.dumps(vocabularies).encode()}
    about = f"A classic model, of the preset `{manifest.preset}`."

    graphs, image = {}, []
    if isinstance(eyes, FrozenBackbone):
        side = eyes.preprocessing.size
        see = _See(network, copy.deepcopy(eyes._backbone).to("cpu", torch.float32))
        source = Input("pixels", torch.zeros(1, side, side, 3, dtype=torch.uint8))
        about += f" Its backbone, `{settings.backbone}`, keeps its publisher's licence."
    elif isinstance(eyes, FeatureTable):
        see, source = (
            _See(network, None),
            Input("features", torch.zeros(1, *manifest.feature_shape)),
        )
        files["features.npz"] = archive(names=eyes.names, features=eyes.features)
        about += " It knows only the images in `features.npz`, by name."
    if eyes is not None:
        use_stand_ins(see)
        graphs["see"] = Graph(see, [source], ["regions"])
        image = [Input("regions", see(source.example).detach())]

    shortest = torch.from_numpy(text.pad_questions([(END_OF_QUESTION,)]))
    words = Input("words", shortest)
    if shortest.shape[1] != settings.max_question_words:  # else every question has this length
        # A lone word or window in the example would be taken for the rule.
        words = Input("words", shortest.repeat(1, max(settings.filter_widths) + 2), {1: "words"})
    blank = torch.zeros(1, max(1, settings.max_answer_items), dtype=torch.long)
    written = [Input("written", blank)] * (settings.decoder == "feedback")
    attends = network.read(shortest, image[0].example if image else None, blank[0, :1])[1]
    use_stand_ins(network)
    outputs = ["log_probabilities", *["attention"] * (attends is not None)]
    graphs["answer"] = Graph(_Answer(network), [words, image, written], outputs)

    described = ("architecture", "convention", "preprocessing")
    stored = {name: msgspec.to_builtins(getattr(manifest, name)) for name in described}
    return Parcel("classic", about, graphs, files, stored)


class _See(nn.Module):
    def __init__(self, network: Network, backbone: Backbone | None) -> None:
        super().__init__()
        self.backbone, self.encoder = backbone, network.image_encoder

    def forward(self, image: Tensor) -> Tensor:
        """Bytes (1, side, side, 3), or features (1, R, channels), to regions (1, R, D)."""
        if self.backbone is not None:  # the network was trained on features of 16 bits
            image = self.backbone(image).clamp(-_HALF_LIMIT, _HALF_LIMIT).half()
        regions: Tensor = self.encoder(image)
        return regions


class _Answer(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, words: Tensor, image: list[Tensor], written: list[Tensor]) -> list[Tensor]:
        """Words (1, T) to log probabilities (1, S, V) for each step of the answer, and any
        attention (1, hops, R). The regions, and the items written so far, are there if needed.
        """
        regions = image[0] if image else None
        state, attention = self.network.read(words, regions, words.new_zeros(1))
        items = written[0] if written else words.new_zeros(1, state.shape[1] - 1)
        steps = self.network.next_items(state, items)
        return [steps] if attention is None else [steps, attention]
