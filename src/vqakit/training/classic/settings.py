"""From a preset, a recipe and the user's own values to everything that a run needs to know."""

import logging
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, fields

from vqakit.data.request import usual_split
from vqakit.errors import VqaError
from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.presets import PRESETS, RECIPES
from vqakit.training.options import checked
from vqakit.training.schedule import Count, Positive, Schedule

AnswerMode = Literal[
    "all",
    "single_random",
    "single_random_each_epoch",
    "single_confident",
    "single_frequent",
    "all_repeat",
    "all_repeat_confidentonly",
]

_log = logging.getLogger(__name__)


class Material(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is learnt from."""

    #: A share to hold out, or the name of a split.
    validation: Annotated[float, Meta(ge=0, lt=1)] | Annotated[str, Meta(pattern=r"^[^\W\d]")] = 0.1
    hold_out: Literal["images", "last"] = "images"
    answer_mode: AnswerMode = "all"
    top_answers: Count = 3000
    questions_per_image: Positive = 1
    word_vectors: str = ""
    train_word_vectors: bool = False
    backbone_weights: str = "pretrained"
    train_backbone: bool = False
    show_predictions: Count = 0


_GROUPS = (Architecture, Material, Schedule)
TYPES: dict[str, Any] = {
    "recipe": Literal["default", "kraino", "tutorial", "san-project", "san-paper"],
    **{field.name: field.type for group in _GROUPS for field in fields(group)},
}


class Settings(NamedTuple):
    architecture: Architecture
    material: Material
    schedule: Schedule

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Settings:
        """A key that is left out gets its default."""
        groups: list[Any] = [
            msgspec.convert({k: values[k] for k in group.__struct_fields__ if k in values}, group)
            for group in _GROUPS
        ]
        return cls(*groups)

    @property
    def values(self) -> dict[str, Any]:
        return {key: value for group in self for key, value in asdict(group).items()}


def preset_settings(preset: str, given: Mapping[str, Any]) -> Settings:
    """The user's values win over the recipe's, and those over the preset's."""
    given = checked(given, TYPES)
    values = {**PRESETS[preset].settings, **RECIPES.get(given.get("recipe", ""), {}), **given}
    # A target and a decoder imply each other, unless the user chose both.
    if given.get("target") == "items":
        values.setdefault("decoder", "sequence")
    elif "target" not in given and values.get("decoder", "classifier") != "classifier":
        values["target"] = "items"
    elif "target" not in given and values.get("target") == "items":
        values["target"] = "whole"
    # A preset's rate and decay were chosen for Adam, and would stall or wreck the others.
    if values.get("optimizer", "adam") != "adam":
        values |= {"learning_rate": "auto", "weight_decay": 0} | given
    settings = Settings.of(values)
    _check(settings)
    if idle := [key for key in idle_keys(settings) if key in given]:
        _log.warning("With the other settings, this changes nothing: %s.", ", ".join(idle))
    return settings


def _check(settings: Settings) -> None:
    model, material, _ = settings
    model.check()
    if material.train_backbone and (model.blind or model.features):
        raise VqaError("train_backbone needs a model that reads pixels, such as lstm-cnn or san.")
    split = material.validation
    if isinstance(split, str) and usual_split(split) in {"test", "test-dev"}:
        raise VqaError(
            f"validation={split} would choose the model on test data. Name a validation split, "
            "or a share such as 0.1, and score the finished model with vqa eval."
        )


def idle_keys(settings: Settings) -> list[str]:
    """The keys that the other settings leave nothing to do."""
    model, material, schedule = settings
    recurrent = model.encoder in {"rnn", "cnn-rnn"}
    matter = {
        "cell layers direction rnn_output": recurrent,
        "hidden_size": recurrent or model.decoder == "sequence",
        "pooling": model.encoder in {"bow", "cnn"} or model.rnn_output == "every-word",
        "filter_widths filters filter_activation separate_embeddings": "cnn" in model.encoder,
        "filter_pool": model.encoder == "cnn-flat",
        "question_size": model.question_projection != "none",
        "embedding_size": not material.word_vectors,
        "train_word_vectors": bool(material.word_vectors),
        "backbone backbone_weights image_side grid": not model.blind and not model.features,
        "features feature_scaling feature_dropout fuse_at": not model.blind,
        "visual_size visual_activation region_positions": not model.blind,
        "hops share_hops attention_size attention_dropout": model.fusion == "attention",
        "mlp_layers": model.decoder != "sequence",
        "mlp_size mlp_activation mlp_input_dropout": model.mlp_layers > 0,
        "decoder_cell decoder_bottleneck": model.decoder == "sequence",
        "max_answer_items": model.target == "items",
        "temperature": model.decoding == "sample",
        "momentum": schedule.optimizer in {"sgd", "rmsprop"},
        "rate_factor": schedule.schedule not in {"constant", "cosine"},
        "rate_epochs": schedule.schedule == "step",
        "rate_patience max_reductions": schedule.schedule.startswith("plateau"),
        "hold_out select_by stop_on patience": material.validation != 0,
    }
    return [key for keys, matters in matter.items() if not matters for key in keys.split()]
