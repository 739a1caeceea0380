"""The settings that decide what a classic model is. Its folder stores every one of them.

A setting added later must default to what the folders without it did.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from vqakit.errors import VqaError

Size = Annotated[int, Meta(ge=1, le=16_384)]
SizeOrOff = Annotated[int, Meta(ge=0, le=16_384)]
Depth = Annotated[int, Meta(ge=1, le=64)]
Count = Annotated[int, Meta(ge=0)]
Rate = Annotated[float, Meta(ge=0, lt=1)]
Cell = Literal["lstm", "gru", "plain"]
Activation = Literal["relu", "tanh", "elu", "leaky_relu", "prelu"]
Pooling = Literal["mean", "sum", "max", "product"]


class Architecture(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Text
    tokenizer: Literal["words", "kraino", "san"] = "words"
    padding: Literal["masked", "left", "right"] = "masked"
    max_question_words: SizeOrOff = 0
    question_vocabulary: Count = 0
    target: Literal["whole", "first", "items"] = "whole"
    max_answer_items: Annotated[int, Meta(ge=0, le=64)] = 0
    answer_vocabulary: Count = 0

    # Question encoder
    encoder: Literal["bow", "rnn", "cnn", "cnn-flat", "cnn-rnn"] = "rnn"
    embedding_size: Size = 128
    embedding_tanh: bool = False
    embedding_dropout: Rate = 0.2
    pooling: Pooling = "mean"
    cell: Cell = "lstm"
    hidden_size: Size = 256
    layers: Depth = 1
    direction: Literal["forward", "backward", "both-sum", "both-concat"] = "forward"
    rnn_output: Literal["last", "states", "every-word"] = "last"
    filter_widths: Annotated[tuple[Depth, ...], Meta(min_length=1)] = (3,)
    filters: Annotated[tuple[Size, ...], Meta(min_length=1)] = (256,)
    filter_activation: Activation = "relu"
    filter_pool: Depth = 2
    separate_embeddings: bool = False
    question_projection: Literal["none", "linear-tanh", "tanh-linear"] = "none"
    question_size: Size = 512

    # Image encoder
    backbone: str = "dinov2-small"
    image_side: Annotated[int, Meta(ge=8, le=2048)] = 224
    grid: Annotated[int, Meta(ge=0, le=64)] = 0
    features: str = ""
    feature_scaling: Literal["standard", "l2", "none"] = "standard"
    feature_dropout: Rate = 0.2
    visual_size: SizeOrOff | Literal["auto"] = "auto"
    visual_activation: Literal["none", "tanh", "l2"] = "none"
    region_positions: bool = False

    # Fusion
    fusion: Literal["none", "concat", "sum", "mul", "ave", "dot", "attention"] = "none"
    fuse_at: Literal["end", "first", "every"] = "end"
    fusion_tanh: bool = False
    hops: Depth = 2
    share_hops: bool = False
    attention_size: Size = 128
    attention_dropout: Rate = 0.0

    # Decoder
    decoder: Literal["classifier", "sequence", "feedback"] = "classifier"
    dropout: Rate = 0.5
    mlp_layers: Annotated[int, Meta(ge=0, le=64)] = 0
    mlp_size: Size = 512
    mlp_activation: Activation = "relu"
    mlp_input_dropout: bool = False
    decoder_cell: Cell = "lstm"
    decoder_bottleneck: bool = False
    decoding: Literal["best", "sample"] = "best"
    temperature: Annotated[float, Meta(ge=1e-6, le=1e6)] = 1.0

    @property
    def blind(self) -> bool:
        return self.fusion == "none"

    @property
    def fuses_early(self) -> bool:
        return not self.blind and self.fuse_at != "end"

    def check(self) -> None:
        """Refuse settings that cannot go together."""
        plain_rnn = self.encoder == "rnn" and self.question_projection == "none"
        needs = {
            "decoder=sequence and decoder=feedback go with target=items, and the classifier with "
            "target=whole or first": (self.target == "items") == (self.decoder != "classifier"),
            "decoder=feedback goes on from the question's RNN. It needs encoder=rnn, "
            "direction=forward, rnn_output=last, question_projection=none, and fuse_at=first or "
            "every unless it is blind": self.decoder != "feedback"
            or (
                plain_rnn
                and (self.direction, self.rnn_output) == ("forward", "last")
                and (self.blind or self.fuses_early)
            ),
            "fuse_at=first and fuse_at=every need encoder=rnn, and a fusion other than attention": (
                not self.fuses_early or (self.encoder == "rnn" and self.fusion != "attention")
            ),
            "rnn_output=every-word needs encoder=rnn, decoder=classifier, and no fusion at the "
            "end": self.rnn_output != "every-word"
            or (
                self.encoder == "rnn"
                and self.decoder == "classifier"
                and (self.blind or self.fuses_early)
            ),
            "fusion=attention needs regions: set grid to 2 or more": (
                self.fusion != "attention" or self.grid > 1 or bool(self.features)
            ),
            "padding=left, padding=right and encoder=cnn-flat need max_question_words": (
                self.max_question_words > 0
                or (self.padding == "masked" and self.encoder != "cnn-flat")
            ),
            "filters is one number, or one for each of filter_widths": (
                len(self.filters) in {1, len(self.filter_widths)}
            ),
            "encoder=cnn-rnn takes one filter width": (
                self.encoder != "cnn-rnn" or len(self.filter_widths) == 1
            ),
        }
        for rule, holds in needs.items():
            if not holds:
                raise VqaError(f"These settings do not go together: {rule}.")
