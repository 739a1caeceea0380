"""Parts that users write themselves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vqakit.errors import VqaError
from vqakit.models.classic.architecture import Architecture

if TYPE_CHECKING:
    from torch.nn import Module


@dataclass(frozen=True, slots=True)
class OwnParts:
    """Classes, or functions that make a module of the sizes given."""

    #: Made with the size of the question vocabulary; called with words and mask.
    encoder: Callable[[int], Module] | None = None
    #: Made with the widths of question and regions; called with both.
    fusion: Callable[[int, int], Module] | None = None
    #: Made with the fused width and the size of the answer vocabulary; called with that vector.
    decoder: Callable[[int, int], Module] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        roles = ("encoder", "fusion", "decoder")
        return tuple(role for role in roles if getattr(self, role) is not None)

    def check(self, settings: Architecture) -> None:
        for role in self.names:
            part = getattr(self, role)
            if not callable(part) or (hasattr(part, "forward") and not isinstance(part, type)):
                raise VqaError(
                    f"The {role} is a class or function that makes a module from its sizes, "
                    f"not a {type(part).__name__}. The built-in ones are chosen in `settings`."
                )
        if self.fusion and settings.blind:
            raise VqaError("A blind model has no fusion to replace. Start from lstm-cnn or san.")
        woven = settings.fuses_early or settings.rnn_output == "every-word"
        if self.names and (woven or settings.decoder == "feedback"):
            raise VqaError(
                "Your own parts need fuse_at=end, and neither decoder=feedback nor "
                "rnn_output=every-word. Start from blind-bow, lstm-cnn or san."
            )
