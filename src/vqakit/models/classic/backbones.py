"""Networks that turn pixels into features: any timm model, and two that need no download."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from vqakit.errors import VqaError
from vqakit.models.classic.backbone_names import BACKBONES, PIXELS, SHALLOW_CNN
from vqakit.models.classic.manifest import Preprocessing
from vqakit.models.hub import hub_file

_FLOAT16_LIMIT = torch.finfo(torch.float16).max


class Backbone(nn.Module):
    """Gives one vector for an image or, with `grid`, at most `grid` by `grid` regions."""

    def __init__(self, body: nn.Module, preprocessing: Preprocessing, grid: int) -> None:
        super().__init__()
        self.body, self.preprocessing, self.grid = body, preprocessing, grid
        self.eval()
        with torch.no_grad():
            blank = torch.zeros(1, preprocessing.size, preprocessing.size, 3, dtype=torch.uint8)
            #: (regions, channels)
            self.shape = tuple(self(blank).shape[1:])

    def forward(self, pixels: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """Bytes (images, height, width, 3) to features (images, regions, channels)."""
        mean, std = self.preprocessing.mean, self.preprocessing.std
        scaled = pixels / 255
        scaled = (scaled - scaled.new_tensor(mean)) / scaled.new_tensor(std)
        features: Tensor = self.body(scaled.to(dtype).permute(0, 3, 1, 2)).float()
        if features.dim() == 2:
            return features[:, None]
        side = min(max(self.grid, 1), *features.shape[2:])
        if features.shape[2:] != (side, side):
            features = functional.adaptive_avg_pool2d(features, side)
        return features.flatten(2).mT


class FrozenBackbone:
    """Takes a backbone over and runs it. Training and answering get the very same features."""

    def __init__(self, backbone: Backbone, device: str, dtype: torch.dtype) -> None:
        self._backbone, self._device, self._dtype = backbone, device, dtype
        self.preprocessing, self.shape = backbone.preprocessing, backbone.shape
        backbone.to(device, dtype).to(memory_format=torch.channels_last)
        if device == "cpu" and dtype == torch.bfloat16:
            # There PyTorch's fused attention is slower than two matrix products.
            for module in backbone.modules():
                if hasattr(module, "fused_attn"):
                    module.fused_attn = False  # type: ignore[assignment]

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float16]:
        with torch.inference_mode():
            features = self._backbone(torch.from_numpy(pixels).to(self._device), self._dtype)
            return np.asarray(features.clamp(-_FLOAT16_LIMIT, _FLOAT16_LIMIT).half().cpu())


def build_backbone(name: str, weights: str, size: int, grid: int) -> Backbone:
    """`weights` is "pretrained", "random" or a file. `name` may end in ":" and a layer."""
    if name == PIXELS:
        patch = max(1, size // (grid or 8))
        patches = nn.Sequential(nn.PixelUnshuffle(patch), nn.Identity() if grid else nn.Flatten())
        return Backbone(patches, Preprocessing(patch * (grid or 8)), grid)
    if name == SHALLOW_CNN:
        return Backbone(_shallow_cnn(grid), Preprocessing(size), grid)

    model_name, _, layer = BACKBONES.get(name, name).partition(":")
    model = _timm_model(model_name, weights, size)
    published = model.pretrained_cfg
    preprocessing = Preprocessing(
        size, tuple(published["mean"]), tuple(published["std"]), published["interpolation"]
    )
    try:
        body = _Layer(model, layer) if layer else _Output(model, pooled=not grid)
        return Backbone(body, preprocessing, grid)
    except (RuntimeError, AssertionError, ValueError) as error:
        raise VqaError(f"Cannot run the backbone {name} at image_side={size}: {error}") from error


def _shallow_cnn(grid: int) -> nn.Module:
    """Kraino's `very_shallow_cnn`, with pooling so that its linear layer fits any image size."""
    layers = nn.Sequential(nn.Conv2d(3, 64, 3, padding=1), nn.ReLU())
    if not grid:
        layers.extend([nn.AdaptiveMaxPool2d(4), nn.Flatten(), nn.Linear(1024, 4096), nn.ReLU()])
    return layers


def _timm_model(name: str, weights: str, size: int) -> Any:
    import timm

    if not timm.is_model(name):
        named = ", ".join([*BACKBONES, PIXELS, SHALLOW_CNN])
        raise VqaError(f"Unknown backbone {name!r}. Use a timm model's name, or one of: {named}.")
    if weights not in {"pretrained", "random"} and not Path(weights).is_file():
        raise VqaError(f"backbone_weights is pretrained, random or a file, not {weights!r}.")
    try:
        published: Any = timm.get_pretrained_cfg(name)
        options: dict[str, Any] = {"img_size": size} if published.fixed_input_size else {}
        if weights == "pretrained":
            if not published.hf_hub_id:
                raise ValueError("none are published")
            file = published.hf_hub_filename or "model.safetensors"
            weights = str(hub_file(published.hf_hub_id, file))
        if weights != "random":
            source = {"file": weights, "custom_load": weights.endswith(".npz")}
            options |= {"pretrained": True, "pretrained_cfg_overlay": source}
        return timm.create_model(name, **options).eval()
    except Exception as error:  # the weight readers share no error type
        reason = str(error).partition("\n")[0]
        raise VqaError(
            f"Cannot load the weights of {name}: {reason}\n"
            "Set another backbone, or set backbone_weights to a file."
        ) from error


class _Output(nn.Module):
    """A timm model's last features: its own pooling of them, or a map with channels first."""

    def __init__(self, model: Any, *, pooled: bool) -> None:
        super().__init__()
        model.reset_classifier(0)
        self.model, self.pooled = model, pooled

    def forward(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.model.forward_features(pixels)
        if self.pooled:
            features = self.model.forward_head(features, pre_logits=True)
        elif features.dim() == 3:  # tokens, with the patches last
            side = int(features.shape[1] ** 0.5)
            features = features[:, -side * side :].mT.unflatten(2, (side, side))
        elif features.shape[1] != self.model.num_features:
            features = features.permute(0, 3, 1, 2)
        return features


class _Layer(nn.Module):
    """A timm model cut off after one layer."""

    def __init__(self, model: Any, layer: str) -> None:
        super().__init__()
        from timm.models import create_feature_extractor

        self.model = create_feature_extractor(model, {layer: "features"})

    def forward(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.model(pixels)["features"]
        if features.dim() == 3:
            raise ValueError("that layer gives tokens; leave the layer out")
        return features
