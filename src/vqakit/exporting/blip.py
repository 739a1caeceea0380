"""BLIP's four stages as graphs. `models/blip/stages.py` says what each does."""

import dataclasses

import torch

from vqakit.exporting.graphs import Graph, Input
from vqakit.exporting.parcel import Parcel
from vqakit.models.blip.checkpoint import DEFAULT_ID, Checkpoint, Sizes
from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import Packed, pack_prefixes
from vqakit.models.blip.stages import Read, Remember, See, Write
from vqakit.models.blip.weights import load_network
from vqakit.models.blip.words import Words

CREDIT = f"The weights of `{DEFAULT_ID}` are Salesforce's, under the BSD-3-Clause licence."


def pack_blip(checkpoint: Checkpoint) -> Parcel:
    words = Words(checkpoint.tokenizer, checkpoint.sizes.positions)
    tokens = {"answer_start": words.answer_start, "end": words.end}
    credit = f" {CREDIT}" * (checkpoint.name == DEFAULT_ID)
    return Parcel(
        "blip",
        f"BLIP, which writes short answers about any picture.{credit}",
        stages(load_network(checkpoint)),
        {"tokenizer.json": checkpoint.tokenizer.read_bytes()},
        {"sizes": dataclasses.asdict(checkpoint.sizes), "tokens": tokens},
    )


def stages(network: Blip) -> dict[str, Graph]:
    sizes = network.sizes
    pixels = Input("pixels", torch.zeros(1, *[sizes.image_side] * 2, 3, dtype=torch.uint8))
    tokens = Input("image_tokens", torch.zeros(1, sizes.grid_side**2 + 1, sizes.vision_width))
    image = _memory("image", sizes, 1, tokens.example.shape[1])
    questions = _memory("question", sizes, 2, 7)
    text, ends = pack_prefixes([[(1, 2), (1, 3)], [(1, 2)]])
    last = Input("ends", torch.from_numpy(ends), {0: "prefixes"})
    return {
        "see": Graph(See(network), [pixels], ["owners", image[0].name, tokens.name]),
        "remember": Graph(Remember(network), [tokens], [each.name for each in image[1:]]),
        "read": Graph(
            Read(network),
            [_text(text, "question_width"), image],
            ["queries", "summaries", *(each.name for each in questions)],
        ),
        "write": Graph(
            Write(network),
            [_text(text, "answer_width"), last, questions],
            ["log_probabilities", "states"],
        ),
    }


def _text(example: Packed[object], width: str) -> list[Input]:
    flat = {0: "tokens"}
    axes = Packed(
        flat, flat, {0: "questions", 1: width}, flat, {0: "questions", 2: width, 3: width}
    )
    return list(map(Input, Packed._fields, map(torch.as_tensor, example), axes, strict=True))


def _memory(source: str, sizes: Sizes, count: int, length: int) -> list[Input]:
    """A bias, then keys and values for each layer. Only those of questions vary in size."""

    def variable(axis: int) -> dict[int, str]:
        return {0: "questions", axis: "question_width"} if source == "question" else {}

    shape = (count, length, sizes.text_heads, sizes.text_width // sizes.text_heads)
    return [Input(f"{source}_bias", torch.zeros(count, 1, 1, length), variable(3))] + [
        Input(f"{source}_{part}_{layer}", torch.zeros(shape), variable(1))
        for layer in range(sizes.text_layers)
        for part in ("keys", "values")
    ]
