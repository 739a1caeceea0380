import math

import numpy as np
import pytest
from torch import nn

import vqakit
from tests.training.samples import BOTH, LEFT, RIGHT, flag
from vqakit.models.classic.model import load_classic
from vqakit.models.classic.presets import PRESETS, RECIPES, preset_name
from vqakit.models.folder import read_tensors


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_trains_and_answers_alike_alone_and_in_a_batch(train, preset):
    model = train(preset, epochs=1, batch_size=64)
    picture, questions = flag("red", "blue"), [LEFT, "?", f"{BOTH} " * 12, "unheard words"]
    together = model.ask(picture, questions, top_k=3)
    for question, answer in zip(questions, together, strict=True):
        alone = model.ask(picture, question)
        assert alone.text == answer.text
        assert alone.confidence == pytest.approx(answer.confidence, rel=1e-4)
        confidences = [each.confidence for each in answer.ranked]
        assert confidences == sorted(confidences, reverse=True)
        assert len(confidences) == 3
        assert 0 < sum(confidences) <= 1.0001


@pytest.mark.parametrize(
    ("preset", "values"),
    [
        ("san", {"grid": 2, "learning_rate": 0.02}),
        ("lstm-cnn", {}),
        # Raw pixels rise and fall together, so a wide, unbounded projection swamps the words.
        ("ask-your-neurons", {"visual_size": 8}),
        ("lstm-cnn-sequence", {"fusion": "mul", "visual_size": "auto"}),
    ],
)
def test_a_sighted_model_learns_whole_answers_about_a_new_picture(train, preset, values):
    calm = {"dropout": 0, "feature_dropout": 0, "embedding_dropout": 0, "learning_rate": 0.01}
    sizes = {"embedding_size": 32, "hidden_size": 64, "grid": 0, "visual_activation": "tanh"}
    model = train(preset, epochs=25, patience=0, **calm | sizes | values)
    picture = flag("green", "red", shade=9).resize((90, 60))
    answers = model.ask(picture, [LEFT, RIGHT, BOTH])
    assert [answer.text for answer in answers] == ["green", "red", "green, red"]
    chosen = model.ask(picture, BOTH, choices=["Red, Green", "Green, Red", "mauve"], top_k=3)
    assert chosen.text == "Green, Red"
    assert chosen.alternatives[-1] == vqakit.Alternative("mauve", 0)


def test_kraino_s_seventeen_names_are_known():
    aliases = [alias for preset in PRESETS.values() for alias in preset.aliases]
    assert len(set(aliases)) == 17
    assert preset_name("sequential-blind-temporal_fusion-single_answer") == "blind-bow"
    with pytest.raises(vqakit.VqaError, match=r"Use one of: blind-bow, .*san"):
        preset_name("sun")


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("preset", ["san", "ask-your-neurons"])
def test_every_recipe_runs(train, preset, recipe):
    model = train(preset, recipe=recipe, epochs=1, visual_size="auto")
    assert model.manifest.training["recipe"] == recipe
    assert model.ask(flag("red", "red"), LEFT).confidence > 0


@pytest.mark.parametrize(
    "values",
    [
        *({"optimizer": name} for name in ("sgd", "adagrad", "adadelta", "rmsprop")),
        *({"fusion": name} for name in ("sum", "ave", "dot")),
        {"cell": "gru", "layers": 2, "direction": "backward", "clip_norm": 1},
        {"cell": "plain", "direction": "both-concat", "schedule": "cosine"},
        {"encoder": "bow", "pooling": "product", "mlp_layers": 2, "mlp_activation": "prelu"},
        {"target": "items", "decoder_cell": "gru"},
    ],
    ids=str,
)
def test_an_option_trains(train, values):
    assert math.isfinite(train("lstm-cnn", epochs=1, **values).scores["accuracy"])


@pytest.mark.parametrize("share_hops", [False, True])
def test_each_hop_has_a_heat_map(train, tmp_path, share_hops):
    model = train(hops=3, share_hops=share_hops)
    maps = model.explain(flag("red", "blue"), LEFT).heat_maps
    assert maps.shape == (3, 2, 2)
    assert not np.allclose(maps[0], maps[2])
    assert len(model.network.fusion.hops) == (1 if share_hops else 3)


def test_a_model_without_attention_says_so(train):
    with pytest.raises(vqakit.VqaError, match="no attention"):
        train("lstm-cnn").explain(flag("red", "blue"), LEFT)


def test_vocabularies_are_cut_and_unk_is_never_an_answer(train):
    model = train("blind-bow", question_vocabulary=3, answer_vocabulary=2)
    assert (len(model.text.words), len(model.text.answers)) == (4 + 3, 4 + 2)
    ranked = model.ask(flag("red", "red"), BOTH, top_k=9).ranked
    assert {each.text for each in ranked} == set(model.text.answers.entries[4:])


def test_the_first_item_is_a_target_only_when_asked_for(train):
    assert "red, blue" in train("blind-bow", "whole").text.answers.entries
    first = train("blind-bow", "first", target="first")
    assert sorted(first.text.answers.entries[4:]) == ["blue", "green", "red"]


@pytest.mark.parametrize("preset", ["blind-bow", "blind-ask-your-neurons"])
def test_sampling_varies_with_the_temperature(train, preset):
    def said(temperature):
        model = train(preset, str(temperature), decoding="sample", temperature=temperature)
        return {model.ask(flag("red", "red"), LEFT).text for _ in range(20)}

    assert len(said(1e-6)) == 1
    assert len(said(5)) > 2


@pytest.mark.parametrize("learn", [False, True])
def test_word_vectors_stay_frozen_unless_asked(train, tmp_path, learn):
    vectors = tmp_path / "glove.txt"
    vectors.write_text("left 1 2 3\nright 4 5 6\n")
    model = train("blind-bilstm-sum", word_vectors=vectors, train_word_vectors=learn)
    left = model.network.encoder.words.table.weight[model.text.words.number("left")]
    assert (left.tolist() != [1, 2, 3]) == learn


def test_training_on_pixels_changes_the_backbone(train, tmp_path):
    def first_filters(epochs):
        values = {"backbone": "shallow-cnn", "train_backbone": True, "validation": 0}
        train(out=str(epochs), epochs=epochs, **values)
        return read_tensors(tmp_path / str(epochs) / "model.safetensors").tensors

    name = "backbone.body.0.weight"
    assert not first_filters(1)[name].equal(first_filters(2)[name])


class LastWord(nn.Module):
    def __init__(self, vocabulary):
        super().__init__()
        self.table = nn.Embedding(vocabulary, 12)

    def forward(self, words, mask):
        return self.table(words[range(len(words)), (mask.sum(1) - 2).clamp(min=0)])


class Gate(nn.Module):
    def __init__(self, question_size, region_size):
        super().__init__()
        self.gate = nn.Linear(question_size, region_size)

    def forward(self, question, regions):
        return (self.gate(question)[:, None] * regions).flatten(1)


def test_users_give_their_own_parts(train):
    model = train(epochs=8, ENCODER=LastWord, FUSION=Gate, DECODER=nn.Linear)
    assert model.ask(flag("blue", "red"), LEFT).text == "blue"
    with pytest.raises(vqakit.VqaError, match=r"load_classic\(folder, encoder=.*decoder="):
        vqakit.load(model.folder)
    again = load_classic(model.folder, encoder=LastWord, fusion=Gate, decoder=nn.Linear)
    assert again.fingerprint == model.fingerprint


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"ENCODER": "bow"}, "class or function"),
        ({"DECODER": nn.Linear(1, 1)}, "class or function"),
        ({"DECODER": lambda size, answers: nn.Linear(size, 2)}, "Your decoder gives"),
    ],
)
def test_a_part_that_does_not_fit_is_refused(train, tmp_path, parts, message):
    with pytest.raises(vqakit.VqaError, match=message):
        train(**parts)
    assert not (tmp_path / "model").exists()
