"""Every classic model as a row of settings, and the recipes that their authors trained with."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from vqakit.errors import VqaError

type Values = Mapping[str, Any]


class Preset(NamedTuple):
    summary: str
    settings: Values
    #: Kraino's names for it.
    aliases: tuple[str, ...] = ()


def _widths(size: int) -> Values:
    return {"embedding_size": size, "hidden_size": size}


_BLIND, _SIGHTED = "sequential-blind-", "sequential-multimodal-"
_ONE, _MANY = "single_answer", "recurrent_multipleword_answer_decoder"
_POOLED = f"{_ONE}_with_temporal_fusion"
_AT = _SIGHTED + "recurrent_fusion-at_{}_timestep_multimodal_fusion-{}"

_BOW = {"encoder": "bow", "embedding_size": 256, "learning_rate": 0.01}
_WIDE_WORDS = {"embedding_size": 256, "embedding_dropout": 0.4}
_SEQUENCE = {"decoder": "sequence", "target": "items"}
_FEEDBACK = {"decoder": "feedback", "target": "items"}
_CONCAT = {"fusion": "concat", "visual_size": 64, "feature_dropout": 0.5}
_TUTORIAL_BOW = {**_BOW, **_widths(500), "learning_rate": 0.005}
_TUTORIAL_VQA = {**_TUTORIAL_BOW, **_widths(1000), "top_answers": 1000}
_BASELINE = {
    "embedding_size": 300,
    "embedding_tanh": True,
    "embedding_dropout": 0,
    "hidden_size": 512,
    "layers": 2,
    "rnn_output": "states",
    "question_size": 1024,
    "backbone": "vgg19-fc7",
    "feature_dropout": 0,
    "fusion": "mul",
    "mlp_size": 1000,
    "mlp_activation": "tanh",
    "learning_rate": 0.001,
}
_AS_CODED = {
    **_BASELINE,
    "hidden_size": 64,
    "question_projection": "tanh-linear",
    "feature_scaling": "none",
}
_ATTENTION = {"fusion": "attention", "visual_activation": "tanh", "questions_per_image": 4}
_SAN_QUESTION = {
    "encoder": "cnn",
    "filter_widths": (1, 2, 3),
    "filters": (128, 256, 256),
    "filter_activation": "tanh",
    "pooling": "max",
}
_SAN_PAPER = {
    **_ATTENTION,
    **_widths(500),
    "backbone": "vgg19-pool5",
    "image_side": 448,
    "grid": 14,
    "attention_size": 512,
    "feature_dropout": 0,
    "learning_rate": 0.001,
}

PRESETS = {
    "blind-bow": Preset("Mean of the word vectors", _BOW, (f"{_BLIND}temporal_fusion-{_ONE}",)),
    "blind-lstm": Preset(
        "An LSTM's last state", {}, (f"{_BLIND}recurrent_fusion-{_ONE}", f"graph-blind-{_ONE}")
    ),
    "blind-bilstm-sum": Preset(
        "Two directions, summed; meant for word_vectors=FILE",
        {"direction": "both-sum"},
        (f"{_BLIND}bidirectional_fusion-dense_word_representation-{_ONE}",),
    ),
    "blind-bilstm": Preset(
        "Two directions, concatenated",
        {"direction": "both-concat"},
        (f"graph-blind-bidirectional-{_ONE}",),
    ),
    "blind-lstm-pooled": Preset(
        "An LSTM answers at every word, and the scores are pooled",
        {"rnn_output": "every-word"},
        (f"{_BLIND}recurrent_fusion-{_POOLED}",),
    ),
    "blind-cnn": Preset(
        "Filters over three words, pooled", {"encoder": "cnn"}, (f"{_BLIND}cnn_fusion-{_POOLED}",)
    ),
    "blind-cnn-flat": Preset(
        "Filters, max-pooled in pairs and flattened",
        {"encoder": "cnn-flat", "padding": "left", "max_question_words": 32, "filters": (64,)},
        (f"{_BLIND}cnn_fusion-{_ONE}",),
    ),
    "blind-cnn-lstm": Preset(
        "Filters, then an LSTM",
        {"encoder": "cnn-rnn", "filters": (128,)},
        (f"{_BLIND}cnn_fusion-{_ONE}_with_recurrent_fusion",),
    ),
    "blind-cnn-views": Preset(
        "Filters of widths 1, 2 and 3, each on its own embedding",
        {
            "encoder": "cnn",
            "filter_widths": (1, 2, 3),
            "filters": (128,),
            "separate_embeddings": True,
        },
        (f"{_BLIND}cnn_3views_fusion-{_POOLED}", f"{_BLIND}cnn_kviews_fusion-{_POOLED}"),
    ),
    "blind-lstm-sequence": Preset(
        "A second LSTM writes a list of items", _SEQUENCE, (f"{_BLIND}recurrent_fusion-{_MANY}",)
    ),
    "blind-ask-your-neurons": Preset("Ask Your Neurons without the image", _FEEDBACK),
    "bow-cnn": Preset(
        "Mean of the word vectors, beside the image",
        {**_BOW, **_CONCAT},
        (f"{_SIGHTED}temporal_fusion-{_ONE}",),
    ),
    "lstm-cnn": Preset(
        "An LSTM's last state times the image",
        {**_WIDE_WORDS, "fusion": "mul", "visual_activation": "tanh", "feature_dropout": 0.5},
    ),
    "lstm-cnn-concat": Preset(
        "An LSTM's last state, beside the image", _CONCAT, (_AT.format("last", _ONE),)
    ),
    "lstm-cnn-first": Preset(
        "An LSTM reads the image with the first word",
        {**_CONCAT, "fuse_at": "first"},
        (_AT.format("first", _ONE),),
    ),
    "lstm-cnn-every": Preset(
        "An LSTM reads the image with every word",
        {**_CONCAT, "fuse_at": "every"},
        (_AT.format("every", _ONE),),
    ),
    "lstm-cnn-sequence": Preset(
        "lstm-cnn-concat, and a second LSTM writes a list of items",
        {**_CONCAT, **_SEQUENCE, "decoder_bottleneck": True},
        (_AT.format("last", _MANY),),
    ),
    "ask-your-neurons": Preset(
        "One LSTM reads question and image, then writes and rereads its answer",
        {**_CONCAT, **_FEEDBACK, "fuse_at": "every"},
    ),
    "tutorial-bow": Preset("The tutorial's blind bag of words", _TUTORIAL_BOW),
    "tutorial-gru": Preset("The tutorial's blind GRU", {**_widths(500), "cell": "gru"}),
    "tutorial-bow-concat": Preset(
        "The tutorial's bag of words, beside unprojected features",
        {**_TUTORIAL_BOW, "fusion": "concat", "visual_size": 0, "feature_scaling": "l2"},
    ),
    "tutorial-bow-mul": Preset(
        "The tutorial's bag of words times the image",
        {**_TUTORIAL_BOW, "fusion": "mul", "feature_scaling": "l2"},
    ),
    "tutorial-lstm-sum": Preset(
        "The tutorial's LSTM plus the image",
        {**_widths(500), "fusion": "sum", "feature_scaling": "l2"},
    ),
    "tutorial-vqa-bow": Preset("tutorial-bow at the size used for VQA", _TUTORIAL_VQA),
    "tutorial-vqa-bow-mul": Preset(
        "tutorial-bow-mul at the size used for VQA",
        {**_TUTORIAL_VQA, "fusion": "mul", "feature_scaling": "l2"},
    ),
    "lstm-vgg": Preset(
        "The VQA paper's baseline, as described",
        {
            **_BASELINE,
            "question_projection": "linear-tanh",
            "feature_scaling": "l2",
            "visual_activation": "tanh",
            "mlp_layers": 2,
        },
    ),
    "lstm-vgg-as-coded": Preset(
        "That baseline as the SAN project codes it",
        {
            **_AS_CODED,
            "visual_activation": "l2",
            "fusion_tanh": True,
            "mlp_layers": 1,
            "mlp_input_dropout": True,
        },
    ),
    "san": Preset(
        "Stacked attention, sized for a laptop",
        {
            **_ATTENTION,
            **_SAN_QUESTION,
            **_WIDE_WORDS,
            "filters": (128, 128, 128),
            "grid": 8,
            "region_positions": True,
        },
    ),
    "san-project": Preset(
        "Stacked attention as the SAN project codes it: shared hops",
        {
            **_AS_CODED,
            **_ATTENTION,
            "backbone": "vgg19-conv5_4",
            "grid": 14,
            "share_hops": True,
            "attention_size": 512,
            "attention_dropout": 0.5,
        },
    ),
    "san-paper-lstm": Preset("Stacked attention as published, with an LSTM question", _SAN_PAPER),
    "san-paper-cnn": Preset(
        "Stacked attention as published, with a CNN question", {**_SAN_PAPER, **_SAN_QUESTION}
    ),
}

_NO_EXTRAS = {
    "embedding_dropout": 0,
    "feature_dropout": 0,
    "region_positions": False,
    "weight_decay": 0,
    "averaging_epochs": 0,
    "clip_norm": 0,
    "questions_per_image": 1,
    "learning_rate": "auto",
    "answer_mode": "single_random",
    "patience": 0,
}
_KERAS = {**_NO_EXTRAS, "tokenizer": "kraino", "target": "first", "hold_out": "last"}

#: Laid over a preset by `recipe=NAME`.
RECIPES: Mapping[str, Values] = {
    "kraino": {
        **_KERAS,
        **_widths(1000),
        "filters": (1000,),
        "visual_size": 1000,
        "mlp_size": 1000,
        "feature_scaling": "none",
        "max_question_words": 32,
        "max_answer_items": 4,
        "top_answers": 0,
        "temperature": 0.001,
        "batch_size": 755,
        "epochs": 300,
        "validation": 0,
    },
    "tutorial": {
        **_KERAS,
        "max_question_words": 30,
        "max_answer_items": 9,
        "batch_size": 512,
        "epochs": 40,
    },
    "san-project": {
        **_NO_EXTRAS,
        "tokenizer": "san",
        "padding": "right",
        "max_question_words": 30,
        "top_answers": 0,
        "answer_vocabulary": 999,
        "answer_mode": "single_random_each_epoch",
        "batch_size": 256,
        "epochs": 30,
        "learning_rate": 0.001,
        "schedule": "step",
        "rate_factor": 0.1,
        "rate_epochs": 10,
        "select_by": "loss",
        "stop_on": "rises",
        "patience": 3,
    },
    "san-paper": {
        **_NO_EXTRAS,
        "batch_size": 100,
        "optimizer": "sgd",
        "momentum": 0.9,
        "clip_norm": 5,
        "epochs": 50,
    },
}


def list_models() -> list[dict[str, Any]]:
    """The pretrained model, then every preset that can be trained."""
    summary = "BLIP, the default: free-form answers about any photo"
    return [{"name": "blip", "kind": "pretrained", "summary": summary, "aliases": []}] + [
        {"name": name, "kind": "preset", "summary": row.summary, "aliases": list(row.aliases)}
        for name, row in PRESETS.items()
    ]


def preset_name(name: str) -> str:
    """The preset's own name, given that or one of Kraino's."""
    for own, preset in PRESETS.items():
        if str(name).strip().lower() in {own, *preset.aliases}:
            return own
    raise VqaError(f"Unknown preset {name!r}. Use one of: {', '.join(PRESETS)}.")
