import csv
import json
import math
import shutil

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import AutoModelForImageTextToText, AutoProcessor, PreTrainedModel

import vqakit
from vqakit import VqaError
from vqakit.models.chat.prompts import BE_BRIEF, Prompter, as_label
from vqakit.models.published import CHAT_EXAMPLE

QUESTIONS = ["what is it?", "and how many of them are there?"]


@pytest.fixture(scope="module")
def model(tiny_chat):
    return vqakit.load(tiny_chat("qwen2_vl"), "cpu", "full")


def plainly(folder, picture, question):
    """What transformers says by itself, and with what probability."""
    processor = AutoProcessor.from_pretrained(folder)
    network = AutoModelForImageTextToText.from_pretrained(folder)
    inputs = Prompter(processor, network.config.model_type, thrifty=False).inputs(picture, question)
    inputs.pop("labels", None)
    said = network.generate(
        **inputs, max_new_tokens=256, output_logits=True, return_dict_in_generate=True
    )
    steps = torch.cat(said.logits).log_softmax(1)
    text = processor.tokenizer.decode(steps.argmax(1), skip_special_tokens=True).strip()
    return text, math.exp(steps.max(1).values.sum())


@pytest.mark.parametrize(
    "architecture", ["llava", "qwen2_vl", "paligemma", "paligemma_with_template", "blip2_t5"]
)
def test_any_architecture_answers_as_in_transformers(tiny_chat, photo, architecture):
    folder, picture = tiny_chat(architecture), Image.open(photo).resize((120, 60))
    model = vqakit.load(folder, "cpu", "full")
    seen = model.see(picture)
    model.ask(picture.rotate(90, expand=True), "?", choices=["a"])  # must leave no trace
    answer = model.ask(seen, QUESTIONS[0])
    text, probability = plainly(folder, picture, QUESTIONS[0])
    assert answer.text.removesuffix(" …") == text
    assert answer.confidence == pytest.approx(probability, rel=1e-2)


def test_a_picture_is_read_once_for_all_questions(tiny_chat, photo):
    model = vqakit.load(tiny_chat("llava"), "cpu", "full")
    seen, looks, tokens = model.see(photo), [], []
    parts = model._network.model
    parts.vision_tower.register_forward_hook(lambda *_: looks.append(1))
    parts.get_input_embeddings().register_forward_pre_hook(
        lambda _, given: tokens.extend(given[0][0].tolist())
    )
    model.ask(seen, QUESTIONS)
    model.for_scoring().ask(photo, QUESTIONS, choices=["a", "b"])
    assert tokens
    assert not looks
    assert model._network.config.image_token_id not in tokens


@pytest.mark.parametrize("brief", [False, True])
def test_an_answer_depends_on_neither_top_k_nor_its_neighbours(model, photo, brief):
    model = model.for_scoring() if brief else model
    for question, answer in zip(QUESTIONS, model.ask(photo, QUESTIONS, top_k=3), strict=True):
        assert answer.ranked[0] == model.ask(photo, question).ranked[0]
        confidences = [each.confidence for each in answer.ranked]
        assert confidences == sorted(confidences, reverse=True)
        assert len(confidences) == 3
        assert sum(confidences) <= 1


def test_choices_share_the_confidence_whatever_their_order(model, photo):
    said = model.ask(photo, QUESTIONS[0] + BE_BRIEF).text
    choices = ["zebra", said.upper(), "<image>"]
    answer = model.ask(photo, QUESTIONS[0], choices=choices, top_k=3)
    assert answer.text == said.upper()
    assert sum(each.confidence for each in answer.ranked) == pytest.approx(1)
    assert model.ask(photo, QUESTIONS[0], choices=choices[::-1], top_k=3) == answer


@pytest.mark.parametrize("typed", ["<image>", "<<eos>eos>", "<boi><image><eoi>", "{0} {{ x }}"])
def test_typed_control_tokens_are_only_text(model, photo, typed):
    def controls(question):
        tokens = model._prompter.inputs(Image.open(photo), question)["input_ids"]
        return tokens[tokens < 7].tolist()

    assert controls(typed) == controls("plain")
    assert model.ask(photo, typed).text


def test_it_says_what_it_cannot_do(model, photo):
    with pytest.raises(VqaError, match="no heat map"):
        model.explain(photo, QUESTIONS[0])
    with pytest.raises(VqaError, match="takes 100 choices, not 101"):
        model.ask(photo, QUESTIONS[0], choices=map(str, range(101)))
    with pytest.raises(VqaError, match="cannot take this picture"):
        model.see(Image.new("RGB", (900, 2)))


def test_predict_asks_for_short_answers_and_ask_does_not(vqa, model, photo, tmp_path):
    brief, question = model.for_scoring(), QUESTIONS[0]
    assert brief.for_scoring() is brief
    assert brief.fingerprint != model.fingerprint
    short, long = brief.ask(photo, question), model.ask(photo, question)
    assert short.text != long.text
    with (table := tmp_path / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "question", "answer"), (photo, question, short.text)])
    options = ("--model", model.name, "--device", "cpu", "--precision", "full", "--json")
    status, printed, notes = vqa("ask", photo, question, *options)
    assert (status, json.loads(printed), notes) == (0, long.to_dict(), "")
    assert json.loads(vqa("eval", table, *options)[1])["accuracy"] == 100


@pytest.mark.parametrize(
    ("said", "label"),
    [
        (" Yes.", "yes"),
        ("Two.", "2"),
        ("Twenty-one", "21"),
        ("None.", "none"),
        ("A red\ncar.", "red car"),
        ("STOP", "stop"),
        ("A", "a"),
        ("A 12", "a 12"),
        ("3.50.", "3.50"),
        ("AB-12C", "AB-12C"),
    ],
)
def test_a_short_answer_is_spelt_as_data_sets_do(said, label):
    assert as_label(said) == label


@pytest.fixture
def folder(tiny_chat, tmp_path):
    return shutil.copytree(tiny_chat("llava"), tmp_path / "copy")


def change_json(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_a_model_s_own_code_is_never_run(folder, photo):
    ran = folder / "ran"
    (folder / "custom_generate").mkdir()
    for name in ("own.py", "custom_generate/generate.py"):
        (folder / name).write_text(f"open({str(ran)!r}, 'w').close()")
    own = dict.fromkeys(["AutoConfig", "AutoModelForImageTextToText", "AutoProcessor"], "own.Own")
    change_json(folder / "processor_config.json", auto_map=own)
    change_json(folder / "config.json", auto_map=own)
    assert vqakit.load(folder).ask(photo, "?", choices=["a"]).text == "a"
    change_json(folder / "config.json", model_type="own")
    with pytest.raises(VqaError, match="code of its own"):
        vqakit.load(folder)
    assert not ran.exists()


def test_nor_is_compiled_code_from_the_hub(folder, monkeypatch):
    wanted = []
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    monkeypatch.setattr(
        PreTrainedModel, "set_use_kernels", lambda _, use, *rest: wanted.append(use)
    )
    change_json(folder / "config.json", attn_implementation="someone/kernel")
    assert vqakit.load(folder)._network.config._attn_implementation == "sdpa"
    assert wanted == [False]
    change_json(folder / "config.json", quantization_config={"quant_method": "mxfp4"})
    with pytest.raises(VqaError, match="needs code from the hub"):
        vqakit.load(folder)


def test_a_model_that_is_not_whole_is_refused(folder):
    before, weights = vqakit.load(folder).fingerprint, load_file(folder / "model.safetensors")
    save_file({name: tensor + 1 for name, tensor in weights.items()}, folder / "model.safetensors")
    assert vqakit.load(folder).fingerprint != before
    save_file(dict(list(weights.items())[1:]), folder / "model.safetensors")
    with pytest.raises(VqaError, match="weights lack"):
        vqakit.load(folder)
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    with pytest.raises(VqaError, match=r"Cannot load .*safetensors"):
        vqakit.load(folder)


def test_a_text_model_is_refused_from_its_config_alone(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(VqaError, match="nor an image-text-to-text model"):
        vqakit.load(tmp_path)


def test_without_the_extra_the_install_command_is_given(folder, monkeypatch):
    monkeypatch.setattr("vqakit.extras.find_spec", lambda name: None)
    with pytest.raises(VqaError, match=r'pip install "\.\[chat\]"'):
        vqakit.load(folder)


def test_the_list_of_models_names_one(vqa):
    assert CHAT_EXAMPLE in vqa("models")[1]
