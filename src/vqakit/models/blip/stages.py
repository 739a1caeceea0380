"""The network cut into the four calls that an engine makes: see, remember, read and write.

Each takes and gives a flat list of tensors, so that it can be exported as it stands.
"""

import torch
from torch import Tensor, nn

from vqakit.models.blip.merging import TokenMerger
from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import Packed


class See(nn.Module):
    """The image tower."""

    def __init__(self, network: Blip, merger: TokenMerger | None = None) -> None:
        super().__init__()
        self.vision, self.merger = network.vision, merger

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """Bytes (1, side, side, 3) to: the token that holds each of the original ones (T),
        the tokens' attention bias (1, 1, 1, T'), and the tokens (1, T', D).
        """
        if self.merger:
            tokens, owners, bias = self.merger(self.vision, pixels)
        else:
            tokens = self.vision(pixels)
            owners = torch.arange(tokens.shape[1], device=tokens.device)
            bias = tokens.new_zeros(1, 1, 1, tokens.shape[1])
        return [owners, bias, tokens]


class Remember(nn.Module):
    """The rest of what depends on the image alone. Apart, so that teaching can store the tokens."""

    def __init__(self, network: Blip) -> None:
        super().__init__()
        self.encoder = network.encoder

    def forward(self, tokens: Tensor) -> list[Tensor]:
        """Tokens (1, T', D) to each encoder layer's keys and values (1, T', H, E)."""
        return self.encoder.remember(tokens)


class Read(nn.Module):
    """Questions about one image."""

    def __init__(self, network: Blip) -> None:
        super().__init__()
        self.encoder, self.decoder = network.encoder, network.decoder

    def forward(self, text: list[Tensor], image: list[Tensor]) -> list[Tensor]:
        """`Packed` questions, and the image's bias, keys and values, to: every layer's queries to
        the image (layers, N, D), each question's first and mean state (Q, 2 D), the questions' bias
        (Q, 1, 1, L), and each decoder layer's keys and values (Q, L, H, E).
        """
        questions = Packed(*text)
        states, queries = self.encoder(questions, image[1:], image[0], shared=True)
        return [torch.stack(queries), *self.conclude(questions, states)]

    def conclude(self, questions: Packed[Tensor], states: Tensor) -> list[Tensor]:
        """All but the queries, from the encoder's final states (N, D)."""
        bias = questions.bias[:, :, :1]
        laid_out = nn.functional.embedding(questions.slots, states)
        summary = torch.cat([laid_out[:, 0], (bias[:, 0].softmax(-1) @ laid_out)[:, 0]], 1)
        return [summary, bias, *self.decoder.remember(states, questions.slots)]


class Write(nn.Module):
    """The next token after each of some answer prefixes."""

    def __init__(self, network: Blip) -> None:
        super().__init__()
        self.decoder, self.head = network.decoder, network.head

    def forward(self, text: list[Tensor], ends: Tensor, questions: list[Tensor]) -> list[Tensor]:
        """`Packed` prefixes, their last tokens (R), and the bias, keys and values from `Read`, to
        log probabilities (R, V) and the states that they come from (R, D).
        """
        states, _ = self.decoder(Packed(*text), questions[1:], questions[0], shared=False)
        states = nn.functional.embedding(ends, states)
        return [self.head(states).float().log_softmax(-1), states]
