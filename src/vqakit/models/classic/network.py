"""The four parts, put together as the settings say."""

import torch
from torch import Tensor, nn

from vqakit.errors import VqaError
from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.decoders import FeedbackDecoder, SequenceDecoder, classifier
from vqakit.models.classic.encoders import BagOfWords, Convolutional, Recurrent
from vqakit.models.classic.fusions import ImageEncoder, Merge, OwnFusion, StackedAttention
from vqakit.models.classic.layers import pool
from vqakit.models.classic.own_parts import OwnParts
from vqakit.models.classic.text import END_OF_ANSWER, END_OF_QUESTION, PAD, UNKNOWN, Text


class Network(nn.Module):
    """`see` an image, `read` questions about it, then score the `next_items` of their answers."""

    #: Divides the scores, so that confidence is calibrated.
    calibration: Tensor
    never_said: Tensor

    def __init__(
        self, settings: Architecture, text: Text, feature_shape: tuple[int, ...], own: OwnParts
    ) -> None:
        """`feature_shape` is (regions, channels), or empty for a blind model."""
        super().__init__()
        self.settings = settings
        words = torch.from_numpy(text.pad_questions([(END_OF_QUESTION,)] * 2))
        mask, answers = self._mask(words), len(text.answers)

        # Each part is tried on two blank questions, which tells the next its input's width.
        regions, image_of, early_size = None, torch.zeros(2, dtype=torch.long), 0
        if settings.fuses_early:
            regions = self._add_image_encoder(feature_shape, settings.embedding_size, own)
            early_size = regions.shape[-1]
        self.encoder = _encoder(settings, len(text.words), early_size, own).eval()
        early = [torch.zeros(2, early_size)] if early_size else []
        size = _tried("encoder", self.encoder, words, mask, *early).shape[-1]
        self.projection = _projection(settings, size)
        size = size if settings.question_projection == "none" else settings.question_size

        self.fusion: nn.Module | None = None
        if not settings.blind and not settings.fuses_early:
            regions = self._add_image_encoder(feature_shape, size, own)
            self.fusion = _fusion(settings, size, regions.shape[-1], own).eval()
            size = _tried("fusion", self.fusion, torch.zeros(2, size), regions, image_of).shape[-1]
        self.decoder = _decoder(settings, size, early_size, answers, own).eval()
        if own.decoder:
            shape = tuple(_tried("decoder", self.decoder, torch.zeros(2, size)).shape[1:])
            steps = (settings.max_answer_items + 1,) if settings.target == "items" else ()
            if shape != (*steps, answers):
                raise VqaError(f"Your decoder gives a question {shape}, not {(*steps, answers)}.")

        never_said = torch.zeros(answers, dtype=torch.bool)
        never_said[[PAD, END_OF_QUESTION]] = True
        never_said[UNKNOWN] = not settings.answer_vocabulary
        never_said[END_OF_ANSWER] = settings.target != "items"
        self.register_buffer("never_said", never_said, persistent=False)
        self.register_buffer("calibration", torch.ones(()))
        self.eval()

    @torch.no_grad()
    def start_from_prior(self, uses: Tensor) -> None:
        """Begin by guessing each answer item as often as it is used (V): that is slow to learn."""
        layers = [part for part in self.decoder.modules() if isinstance(part, nn.Linear)]
        if layers and layers[-1].bias is not None and layers[-1].bias.shape == uses.shape:
            prior = (uses + 1).log()
            layers[-1].bias.copy_(prior - prior.mean())

    def see(self, features: Tensor) -> Tensor:
        """(I, R, channels) to regions (I, R, D)."""
        regions: Tensor = self.image_encoder(features)
        return regions

    def read(
        self, words: Tensor, regions: Tensor | None, image_of: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """All the work that no answer changes: a state for each question, and any attention."""
        settings, mask, attention = self.settings, self._mask(words), None
        early = []
        if regions is not None and settings.fuses_early:
            early = [regions.mean(1).index_select(0, image_of)]
        fused = self.projection(self.encoder(words, mask, *early))
        if settings.decoder == "feedback":
            return torch.cat([fused, *early], 1), None
        if self.fusion is not None:
            fused, attention = self.fusion(fused, regions, image_of)
        scores = self.decoder(fused.tanh() if settings.fusion_tanh else fused)
        if settings.rnn_output == "every-word":
            scores = pool(scores, mask, settings.pooling)
        return scores if settings.target == "items" else scores[:, None], attention

    def next_items(self, state: Tensor, written: Tensor) -> Tensor:
        """Log probabilities (B, S + 1, V) of the first item, and of the one after each (B, S)."""
        if self.settings.decoder == "feedback":
            scores: Tensor = self.decoder(self.encoder, state, written)
        else:
            scores = state[:, : written.shape[1] + 1]
        scores = scores.float() / self.calibration
        return scores.masked_fill(self.never_said, -torch.inf).log_softmax(-1)

    def follow(self, states: Tensor, places: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
        """Read padded answers (N, S), each to the question at its place (N) among the states.

        Gives the log probability of each (N), and the likeliest item at each of its steps (N, S).
        """
        if self.settings.decoder == "feedback":
            states, places = states[places], torch.arange(len(places), device=places.device)
        steps = self.next_items(states, answers[:, :-1])
        each_step = torch.arange(answers.shape[1], device=answers.device)
        picked = steps[places[:, None], each_step, answers]
        return picked.masked_fill(answers == PAD, 0).sum(1), steps.argmax(2)[places]

    def _mask(self, words: Tensor) -> Tensor:
        return (words != PAD) | (self.settings.padding != "masked")

    def _add_image_encoder(self, shape: tuple[int, ...], text_size: int, own: OwnParts) -> Tensor:
        """Gives blank regions of the right shape."""
        wanted, how = self.settings.visual_size, self.settings.fusion
        size = text_size if wanted == "auto" else wanted
        self.image_encoder = ImageEncoder(self.settings, shape, size)
        if self.image_encoder.size != text_size and how != "concat" and not own.fusion:
            raise VqaError(
                f"fusion={how} needs equal widths, but the text has {text_size} and the image "
                f"{self.image_encoder.size}. Set visual_size=auto."
            )
        return torch.zeros(1, shape[0], self.image_encoder.size)


def log_likelihood(next_items: Tensor, answers: Tensor) -> Tensor:
    """Of each padded answer (B, S), given the log probabilities at its steps (B, S, V)."""
    return next_items.gather(2, answers[..., None])[..., 0].masked_fill(answers == PAD, 0).sum(1)


def _tried(role: str, part: nn.Module, *inputs: Tensor) -> Tensor:
    with torch.no_grad():
        output = part(*inputs)
    output = output[0] if role == "fusion" else output
    if not isinstance(output, Tensor) or output.dim() < 2 or len(output) != 2:
        raise VqaError(f"The {role} must give a tensor with a row for each question.")
    return output


def _encoder(settings: Architecture, words: int, early_size: int, own: OwnParts) -> nn.Module:
    if own.encoder:
        return own.encoder(words)
    if settings.encoder == "rnn":
        return Recurrent(settings, words, early_size)
    return (BagOfWords if settings.encoder == "bow" else Convolutional)(settings, words)


def _projection(settings: Architecture, size: int) -> nn.Module:
    if settings.question_projection == "none":
        return nn.Identity()
    layers = {"linear": nn.Linear(size, settings.question_size), "tanh": nn.Tanh()}
    return nn.Sequential(*(layers[name] for name in settings.question_projection.split("-")))


def _fusion(settings: Architecture, size: int, visual_size: int, own: OwnParts) -> nn.Module:
    if own.fusion:
        return OwnFusion(own.fusion(size, visual_size))
    if settings.fusion == "attention":
        return StackedAttention(settings, size)
    return Merge(settings.fusion)


def _decoder(
    settings: Architecture, size: int, early_size: int, answers: int, own: OwnParts
) -> nn.Module:
    if own.decoder:
        return own.decoder(size, answers)
    if settings.decoder == "feedback":
        return FeedbackDecoder(settings, early_size, answers)
    build = SequenceDecoder if settings.decoder == "sequence" else classifier
    return build(settings, size, answers)
