"""Decoders: from the fused vector (B, D) to scores for answers."""

from torch import Tensor, nn

from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.encoders import Recurrent, Words
from vqakit.models.classic.layers import ACTIVATIONS, CELLS, Dropout


def classifier(settings: Architecture, size: int, answers: int) -> nn.Module:
    """(B, D) to (B, V)."""
    layers = nn.Sequential()
    if settings.mlp_input_dropout or not settings.mlp_layers:
        layers.append(Dropout(settings.dropout))
    for _ in range(settings.mlp_layers):
        layers.append(nn.Linear(size, settings.mlp_size))
        layers.extend([ACTIVATIONS[settings.mlp_activation](), Dropout(settings.dropout)])
        size = settings.mlp_size
    return layers.append(nn.Linear(size, answers))


class SequenceDecoder(nn.Module):
    """Kraino's: an RNN is given the same vector at each step, and never sees what it wrote."""

    def __init__(self, settings: Architecture, size: int, answers: int) -> None:
        super().__init__()
        self.steps = settings.max_answer_items + 1
        self.dropout = Dropout(settings.dropout)
        self.bottleneck = nn.Linear(size, answers) if settings.decoder_bottleneck else nn.Identity()
        size = answers if settings.decoder_bottleneck else size
        self.rnn = CELLS[settings.decoder_cell](size, settings.hidden_size, batch_first=True)
        self.output = nn.Linear(settings.hidden_size, answers)

    def forward(self, fused: Tensor) -> Tensor:
        """(B, D) to (B, S, V)."""
        repeated = self.bottleneck(self.dropout(fused))[:, None].expand(-1, self.steps, -1)
        scores: Tensor = self.output(self.dropout(self.rnn(repeated)[0]))
        return scores


class FeedbackDecoder(nn.Module):
    """Ask Your Neurons, arXiv:1505.01121: the question's RNN goes on to read its own answer."""

    def __init__(self, settings: Architecture, visual_size: int, answers: int) -> None:
        super().__init__()
        self.visual_size = visual_size
        self.items = Words(settings, answers)
        self.output = classifier(settings, settings.hidden_size, answers)

    def forward(self, reader: Recurrent, state: Tensor, written: Tensor) -> Tensor:
        """The RNN's states beside the image (B, D), and the items so far (B, S): (B, S + 1, V)."""
        states, image = state.split([state.shape[1] - self.visual_size, self.visual_size], 1)
        inputs = reader.with_image(
            self.items(written), image if self.visual_size else None, opening=False
        )
        scores: Tensor = self.output(reader.recurrence.go_on(states, inputs))
        return scores
