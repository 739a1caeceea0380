"""The image encoder, and the ways to join its regions (I, R, D) to questions (B, D).

A batch holds each image once. `image_of` (B) tells which one a question is about.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.layers import Dropout, combine

#: The fused vector (B, D) and, if there is any, the attention (B, hops, R).
type Fused = tuple[Tensor, Tensor | None]


class ImageEncoder(nn.Module):
    """Scales a backbone's features and projects them to `size`, unless that is 0."""

    mean: Tensor
    scale: Tensor

    def __init__(self, settings: Architecture, shape: tuple[int, ...], size: int) -> None:
        super().__init__()
        regions, channels = shape
        self.size = size or channels
        self.scaling, self.activation = settings.feature_scaling, settings.visual_activation
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))
        self.dropout = Dropout(settings.feature_dropout)
        self.projection = nn.Linear(channels, size) if size else nn.Identity()
        if isinstance(self.projection, nn.Linear) and settings.fusion == "mul":
            # Factors around zero would scramble the question until the image is understood.
            nn.init.ones_(self.projection.bias)
        self.positions = None
        if settings.region_positions and regions > 1:
            self.positions = nn.Parameter(0.3 * _position_waves(regions, self.size))

    def measure(self, features: Tensor) -> None:
        """Take each channel's mean and spread from a sample of the training images."""
        spread, mean = torch.std_mean(features.flatten(0, 1).float(), 0, correction=0)
        self.mean.copy_(mean)
        # A channel that is quiet in the sample must not be deafening on a new picture.
        self.scale.copy_(1 / spread.clamp(min=float(spread.mean()) / 2 or 1))

    def forward(self, features: Tensor) -> Tensor:
        """(I, R, channels) to (I, R, D)."""
        features = features.float()
        if self.scaling == "standard":
            features = torch.addcmul(-self.mean * self.scale, features, self.scale)
        elif self.scaling == "l2":
            features = functional.normalize(features, dim=-1)
        regions: Tensor = self.projection(self.dropout(features))
        if self.positions is not None:
            regions = regions + self.positions
        if self.activation == "l2":  # as the SAN project codes it: no gradient through the norm
            length: Tensor = regions.detach().norm(dim=-1, keepdim=True)
            return regions / length.clamp(min=1e-12)
        return regions.tanh() if self.activation == "tanh" else regions


def _position_waves(regions: int, size: int) -> Tensor:
    """Slow random waves over the grid, so that neighbours start out alike."""
    side = round(regions**0.5)
    index = torch.arange(regions)
    places = torch.stack([index // side, index % side], 1) / side
    return torch.sin(places @ (4 * torch.randn(2, size)) + torch.rand(size) * 2 * torch.pi)


class Merge(nn.Module):
    """Joins the question to the image as a whole."""

    def __init__(self, how: str) -> None:
        super().__init__()
        self.how = how

    def forward(self, question: Tensor, regions: Tensor, image_of: Tensor) -> Fused:
        return combine(self.how, question, regions.mean(1).index_select(0, image_of)), None


class OwnFusion(nn.Module):
    """Gives a user's fusion each question's own regions, (B, R, D)."""

    def __init__(self, fusion: nn.Module) -> None:
        super().__init__()
        self.fusion = fusion

    def forward(self, question: Tensor, regions: Tensor, image_of: Tensor) -> Fused:
        fused = self.fusion(question, regions.index_select(0, image_of))
        return fused if isinstance(fused, tuple) else (fused, None)


class Hop(nn.Module):
    def __init__(self, settings: Architecture, size: int) -> None:
        super().__init__()
        self.image = nn.Linear(size, settings.attention_size)
        self.question = nn.Linear(size, settings.attention_size)
        self.dropout = Dropout(settings.attention_dropout)
        self.score = nn.Linear(settings.attention_size, 1)

    def forward(self, query: Tensor, keys: Tensor, image_of: Tensor) -> Tensor:
        """(B, D) and the regions through `self.image` (I, R, D) to attention (B, R)."""
        hidden = keys.index_select(0, image_of).add_(self.question(query)[:, None]).tanh_()
        scores: Tensor = self.score(self.dropout(hidden))
        return scores.squeeze(2).float().softmax(1)


class StackedAttention(nn.Module):
    """Yang et al., arXiv:1511.02274. Work on the regions is done once for an image's questions."""

    def __init__(self, settings: Architecture, size: int) -> None:
        super().__init__()
        distinct = 1 if settings.share_hops else settings.hops
        self.hops = nn.ModuleList(Hop(settings, size) for _ in range(distinct))
        self.repeats = settings.hops // distinct

    def forward(self, query: Tensor, regions: Tensor, image_of: Tensor) -> Fused:
        # Seating the questions by image makes their weighted sums one matrix product an image.
        asked_so_far = functional.one_hot(image_of, len(regions)).cumsum(0)  # (B, I)
        most = int(asked_so_far.max())
        seats = image_of * most + asked_so_far.gather(1, image_of[:, None])[:, 0] - 1
        attention = []
        for hop in self.hops:
            assert isinstance(hop, Hop)
            keys = hop.image(regions)
            for _ in range(self.repeats):
                weights = hop(query, keys, image_of)
                seated = weights.new_zeros(len(regions) * most, weights.shape[1])
                seated = seated.index_copy(0, seats, weights).view(len(regions), most, -1)
                query = query + (seated @ regions).flatten(0, 1).index_select(0, seats)
                attention.append(weights)
        return query, torch.stack(attention, 1)
