"""Running a transformers model token by token, from whatever it has already read.

`generate` knows each architecture's inputs, positions and cache, so it prepares every run and
then hands it over.
"""

import copy
import logging
from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from vqakit.answering.search import Prefix

_PIXELS = {"pixel_values", "pixel_values_images", "image_patches"}
_KEPT_RUNS = 8  # each holds its own copy of the cache

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """Tokens (1, T), and what the network takes with them. No method changes a run."""

    network: Any
    tokens: torch.Tensor
    arguments: dict[str, Any]

    @classmethod
    def start(cls, network: Any, inputs: Any, features: Any = None) -> Self:
        """Encodes the picture among the inputs, unless its `features` are given."""
        started = []

        def hand_over(
            model: Any,
            input_ids: torch.Tensor,
            logits_processor: object,
            stopping_criteria: object,
            generation_config: object,
            **model_kwargs: Any,
        ) -> torch.Tensor:
            started.append(cls(model, input_ids, model_kwargs))
            return input_ids

        given = dict(inputs.to(network.device, network.dtype))
        given.pop("labels", None)
        if features:
            given = {name: value for name, value in given.items() if name not in _PIXELS}
            given["mm_encoder_outputs"] = dict(features)
        plainly = {"do_sample": False, "num_beams": 1, "max_new_tokens": 1, "max_length": None}
        caching = {"use_cache": True, "cache_implementation": "dynamic"}
        network.generate(**given, **plainly, **caching, custom_generate=hand_over)
        return started[0]

    @property
    def features(self) -> Any:
        """None where the architecture cannot encode a picture apart from the question."""
        return self.arguments.get("mm_encoder_outputs") or None

    def first(self, count: int) -> Self:
        """The run of the first tokens alone."""
        length = self.tokens.shape[1]
        arguments = {
            name: value[..., :count]
            if isinstance(value, torch.Tensor) and value.shape[-1:] == (length,)
            else value
            for name, value in self.arguments.items()
        }
        return replace(self, tokens=self.tokens[:, :count], arguments=arguments)

    def read(self, after: Run | None = None) -> tuple[Self, NDArray[np.float32]]:
        """The run once read, and the log probabilities of its next token.

        `after` is a run, already read, with which this one begins.
        """
        arguments = self.arguments | {
            "cache": copy.deepcopy((after or self).arguments.get("cache"))
        }
        inputs = self.network.prepare_inputs_for_generation(
            self.tokens,
            next_sequence_length=after and self.tokens.shape[1] - after.tokens.shape[1],
            is_first_iteration=after is None,
            **arguments,
        )
        outputs = self.network(**inputs, return_dict=True)
        scores = outputs.logits[0, -1].float().log_softmax(-1).cpu().numpy()
        return replace(self, arguments=arguments | {"cache": outputs.cache}), scores

    def plus(self, token: int) -> Self:
        tokens = torch.cat([self.tokens, self.tokens.new_tensor([[token]])], dim=1)
        arguments = self.network._update_model_kwargs_for_generation(
            {}, dict(self.arguments), self.network.config.is_encoder_decoder
        )
        return replace(self, tokens=tokens, arguments=arguments)

    def begins_with(self, other: Run) -> bool:
        return torch.equal(self.tokens[:, :-1][:, : other.tokens.shape[1]], other.tokens)


def can_continue(whole: Run, opening: Run) -> bool:
    """Whether reading in two parts gives what reading at once does.

    It does not where the picture's tokens attend to the question, or a cache takes one token only.
    """
    try:
        in_parts = whole.read(after=opening)[1]
    except Exception as error:  # each architecture refuses in its own way
        _log.debug("The prompt must be read at once: %r", error)
        return False
    tolerance = 1e-3 if whole.network.dtype == torch.float32 else 0.2
    return bool(np.abs(np.exp(in_parts) - np.exp(whole.read()[1])).sum() < tolerance)


class Continuations:
    """Gives the log probabilities of the token after any beginning of one prompt's answer.

    Tokens go through the network one by one, so no result depends on what else was asked.
    """

    def __init__(self, prompt: Run, opening: Run | None) -> None:
        self._prompt = prompt.read(opening if opening and prompt.begins_with(opening) else None)
        self._recent: OrderedDict[Prefix, tuple[Run, NDArray[np.float32]]] = OrderedDict()

    def __call__(self, prefix: Prefix) -> NDArray[np.float32]:
        return self._read(prefix)[1]

    def _read(self, prefix: Prefix) -> tuple[Run, NDArray[np.float32]]:
        if not prefix:
            return self._prompt
        if prefix not in self._recent:
            before, _ = self._read(prefix[:-1])
            self._recent[prefix] = before.plus(prefix[-1]).read(after=before)
            if len(self._recent) > _KEPT_RUNS:
                self._recent.popitem(last=False)
        self._recent.move_to_end(prefix)
        return self._recent[prefix]
