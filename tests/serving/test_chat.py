import json

import openai
import pytest

import vqakit
from tests.evaluation.swatches import SwatchModel
from tests.manual import blocks
from tests.models.chat import tiny
from tests.serving.servers import data_url, other_site, picture, serving, user

RED, BLUE = data_url(picture()), data_url(picture("blue"))


def connect(client, key="unused"):
    return openai.OpenAI(base_url=f"{client.url}/v1", api_key=key, max_retries=0)


@pytest.fixture(scope="module")
def api(client):
    with connect(client) as api:
        yield api


def test_a_conversation_is_about_its_latest_picture(api):
    messages = [{"role": "system", "content": "Be brief."}]
    for turn, expected in [
        (user("Colour?", RED), "red"),
        ({"role": "user", "content": "Say two"}, "two"),
        (user("Colour?"), "red"),
        (user(None, BLUE), "blue"),
    ]:
        messages.append(turn)
        reply = api.chat.completions.create(model="swatches", messages=messages, temperature=0.2)
        reply.model_validate(reply.to_dict())  # the client itself checks nothing
        assert reply.choices[0].message.content == expected
        messages.append(reply.choices[0].message)
    assert reply.answers[0]["confidence"] == pytest.approx(0.9)


def test_streaming(api):
    asked = {"model": "org/other", "messages": [user("Say a\n\ndata: 猫", RED)]}
    chunks = [each.choices[0] for each in api.chat.completions.create(**asked, stream=True)]
    assert "".join(chunk.delta.content or "" for chunk in chunks) == "a\n\ndata: 猫"
    assert chunks[-1].finish_reason == "stop"
    with api.chat.completions.stream(**asked) as stream:
        assert stream.get_final_completion().choices[0].message.content == "a\n\ndata: 猫"


def test_models_are_listed(api):
    assert [model.id for model in api.models.list()] == ["swatches", "org/other"]
    assert api.models.retrieve("org/other").id == "org/other"


@pytest.mark.parametrize(
    ("sent", "error", "message"),
    [
        ({"model": "gpt-4o"}, openai.NotFoundError, "Use swatches"),
        ({"messages": []}, openai.BadRequestError, "messages"),
        ({"messages": [user("Colour?")]}, openai.BadRequestError, "holds a picture"),
        ({"messages": [user(None, RED)]}, openai.BadRequestError, "holds a question"),
        ({"messages": [user("Same?", RED, BLUE)]}, openai.BadRequestError, "one picture"),
        ({"messages": [user("Colour?", "data:;base64,a")]}, openai.BadRequestError, "base64"),
        ({"n": 2}, openai.BadRequestError, "n:"),
        ({"response_format": {"type": "json_object"}}, openai.BadRequestError, "response_format"),
        ({"messages": [user("x" * 501, RED)]}, openai.UnprocessableEntityError, "500"),
        ({"messages": [user("Hm?", data_url(b"?"))]}, openai.UnprocessableEntityError, "not an"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_errors_have_the_shape_that_the_client_knows(api, sent, error, message, stream):
    asked = {"model": "swatches", "messages": [user("Colour?", RED)], "stream": stream} | sent
    with pytest.raises(error) as raised:
        api.chat.completions.create(**asked)
    assert message in raised.value.body["message"]
    assert raised.value.type == "invalid_request_error"


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"\xff\xfe\x00",
        b"[" * 200_000,
        b'{"n": %s}' % (b"9" * 5000),
        json.dumps({"messages": [user("\ud83d?", RED)]}),
        json.dumps({"messages": [user("Hm?", RED + "\ud83d")]}),
        json.dumps({"messages": [user("Hm?", RED)], "model": "\ud83d"}),
        json.dumps({"messages": [{"role": "\ud83d"}]}),
    ],
    ids=range(8),
)
def test_broken_json_is_refused(client, body):
    kind = {"content-type": "application/json"}
    reply = client.post("/v1/chat/completions", content=body, headers=kind)
    assert reply.json()["error"]["type"] == "invalid_request_error"


def test_no_address_is_fetched_and_no_path_opened(api, tmp_path):
    (path := tmp_path / "red.png").write_bytes(picture())
    with other_site(picture()) as (site, asked):
        for url in (f"{site}/red.png", str(path), path.as_uri()):
            with pytest.raises(openai.BadRequestError, match="fetches no address"):
                api.chat.completions.create(model="swatches", messages=[user("Colour?", url)])
    assert asked == []


def test_the_clients_key_is_the_servers():
    with serving(SwatchModel(), api_key="s3cret") as client:
        assert connect(client, "s3cret").models.list().data[0].id == "swatches"
        with pytest.raises(openai.AuthenticationError) as raised:
            connect(client).models.list()
    assert raised.value.code == "invalid_api_key"


def test_the_example_in_the_docs(monkeypatch, capsys, photo):
    monkeypatch.chdir(root := photo.parents[1])
    ((_, program),) = blocks(root / "docs/serve.md", "python")
    with serving(SwatchModel("blip")) as client:
        exec(program.replace("http://127.0.0.1:8000", client.url), {})
    assert capsys.readouterr().out == "red\nred"


def test_a_chat_model_is_served(tmp_path):
    model = vqakit.load(tiny.save(tiny.llava, tmp_path))
    with serving(model) as client:
        reply = connect(client).chat.completions.create(
            model=tmp_path.name, messages=[user("What is this?", RED)]
        )
    assert reply.choices[0].message.content == model.ask(picture(), "What is this?").text
