"""Loading a checkpoint in the published layout into our network."""

import itertools
import re

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from vqakit.errors import VqaError
from vqakit.models.blip.checkpoint import Checkpoint
from vqakit.models.blip.network import Blip

# Applied in order, each to the result of the last.
_RENAMES = {
    r"^vision_model\.embeddings\.class_embedding": "vision.class_token",
    r"^vision_model\.embeddings\.patch_embedding": "vision.patches",
    r"^vision_model\.embeddings\.position_embedding": "vision.positions",
    r"^vision_model\.post_layernorm": "vision.norm",
    r"^vision_model\.encoder": "vision",
    r"layer_norm1": "attention_norm",
    r"layer_norm2": "mlp_norm",
    r"self_attn\.qkv": "qkv",
    r"self_attn\.projection": "out",
    r"mlp\.fc1|intermediate\.dense": "mlp.up",
    r"^text_decoder\.cls\.predictions\.transform\.dense": "head.0",
    r"^text_decoder\.cls\.predictions\.transform\.LayerNorm": "head.2",
    r"^text_decoder\.cls\.predictions(\.decoder)?": "head.3",
    r"^text_(encoder|decoder)(\.bert)?(\.encoder)?": r"\1",
    r"\.layer\.": ".layers.",
    r"embeddings\.(word|position)_embeddings": r"\1s",
    r"embeddings\.LayerNorm": "norm",
    r"crossattention\.self\.": "cross_",
    r"crossattention\.output\.dense": "cross_out",
    r"crossattention\.output\.LayerNorm": "cross_norm",
    r"attention\.self\.": "",
    r"attention\.output\.dense": "out",
    r"attention\.output\.LayerNorm": "attention_norm",
    r"mlp\.fc2|output\.dense": "mlp.down",
    r"output\.LayerNorm": "mlp_norm",
}


def load_network(checkpoint: Checkpoint) -> Blip:
    """The checkpoint's network in float32, on the CPU, in evaluation mode."""
    with torch.device("meta"):
        network = Blip(checkpoint.sizes)
    try:
        weights = _rearrange(load_file(checkpoint.weights))
        network.load_state_dict({name: weights[name] for name in network.state_dict()}, assign=True)
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise VqaError(f"The weights of {checkpoint.name} do not fit BLIP: {error}") from error
    return network.float().eval()


def _rearrange(published: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    weights = {}
    for name, tensor in published.items():
        for pattern, replacement in _RENAMES.items():
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor
    for name in [name for name in weights if ".query." in name]:
        parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        weights[name.replace("query", "qkv")] = torch.cat(parts)
    patches = weights["vision.patches.weight"]  # a convolution there, a linear layer here
    weights["vision.patches.weight"] = patches.permute(0, 2, 3, 1).flatten(1)
    # These two are tied, so a checkpoint may hold either.
    for name, twin in itertools.permutations(("decoder.words.weight", "head.3.weight")):
        if name not in weights:
            weights[name] = weights[twin]
    return weights
