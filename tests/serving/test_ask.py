import itertools
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

import vqakit
from tests.evaluation.swatches import SwatchModel
from tests.serving.servers import picture, serving
from vqakit.serving import limits

STORED = Path(__file__).parents[1] / "training" / "format1"


def png_claiming(width, height):
    real = picture()
    header = b"IHDR" + struct.pack(">II", width, height) + real[24:29]
    return real[:12] + header + struct.pack(">I", zlib.crc32(header)) + real[33:]


def test_replies_hold_what_the_python_call_gives(client):
    questions = ["Colour?", "Say <b>é, 猫</b>", "Colour?"]
    reply = client.ask(questions, top_k=2, min_confidence=0.5).json()
    expected = SwatchModel().ask(picture(), questions, top_k=2, min_confidence=0.5)
    assert reply == {"model": "swatches", "answers": [each.to_dict() for each in expected]}
    assert client.answers(choice=["sky blue", "dark red"]) == ["dark red"]
    assert client.ask(model="org/other").json()["model"] == "org/other"


@pytest.mark.parametrize(
    ("sent", "status", "message"),
    [
        ({"image": b""}, 422, "empty"),
        ({"image": b"%PDF-1.7"}, 422, "not an image"),
        ({"image": picture()[:60]}, 422, "damaged"),
        ({"image": png_claiming(20_000, 20_000)}, 422, "120 megapixels"),
        ({"question": []}, 422, "question"),
        ({"question": " "}, 422, "empty"),
        ({"question": "x" * 501}, 422, "500"),
        ({"question": ["Colour?"] * 65}, 422, "64"),
        ({"question": "Refuse"}, 422, "It refuses"),
        ({"top_k": 0}, 422, "top_k"),
        ({"min_confidence": "nan"}, 422, "min_confidence"),
        ({"choice": list(map(str, range(1001)))}, 422, "1000"),
        ({"choice": [f"{n:200}" for n in range(300)], "question": ["A?", "B?"]}, 422, "100,000"),
        ({"choices": "red"}, 422, "choices"),
        ({"explain": True}, 422, "no heat maps"),
        ({"model": str(STORED / "attention")}, 404, "Use swatches or org/other"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(client, sent, status, message):
    reply = client.ask(**sent)
    assert reply.status_code == status
    assert message in reply.json()["error"]["message"]
    assert client.answers() == ["red"]


def test_a_large_body_is_refused_whether_or_not_it_declares_its_size(client):
    megabytes = (bytes(1 << 20) for _ in range(33))
    for reply in (
        client.ask(image=bytes(limits.MAX_BODY_BYTES)),
        client.post("/v1/chat/completions", content=megabytes),
    ):
        assert reply.status_code == 413
        assert "32 MiB" in reply.json()["error"]["message"]


@given(st.data())
def test_a_damaged_request_is_answered_or_refused(client, data):
    request = client.build_request(
        "POST",
        "/v1/ask",
        files={"image": picture()},
        data={"question": "Colour?"},
        headers={"content-type": "multipart/form-data; boundary=line"},
    )
    body = bytearray(request.read())
    start = data.draw(st.integers(0, len(body)))
    body[start : start + data.draw(st.integers(0, 40))] = data.draw(st.binary(max_size=8))
    kind = {"content-type": request.headers["content-type"]}
    assert client.post("/v1/ask", content=bytes(body), headers=kind).status_code in {200, 422}


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/v1/ask"),
        ("POST", "/v1/chat/completions"),
        ("GET", "/v1/models"),
        ("GET", "/v1/models/{name}"),
        ("GET", "/health"),
    ],
)
def test_the_api_keeps_to_its_description(client, method, path):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    operation, statuses = schema[path][method], set()
    wanted = [
        not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]

    @settings(max_examples=40, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(st.one_of(map(operation.as_strategy, schemathesis.GenerationMode)), st.booleans())
    def check(case, plausible):
        if plausible and path == "/v1/ask" and isinstance(case.body, dict):
            case.body |= {"image": picture(), "model": "swatches"}  # chance never gives these
        statuses.add(case.call_and_validate(base_url=client.url, checks=wanted).status_code)

    check()
    assert path != "/v1/ask" or {200, 422} <= statuses


def test_folders_are_served_under_their_names(tiny_folder):
    folders = [STORED / "attention", STORED / "feature-file", tiny_folder]
    with serving(*folders, folders[0], precision="full") as client:
        names = [model["id"] for model in client.get("/v1/models").json()["data"]]
        assert names == [folder.name for folder in folders]

        (answer,) = client.ask("What is on the left?", explain=True).json()["answers"]
        expected = vqakit.load(folders[0], precision="full").explain(picture(), answer["question"])
        assert answer["answer"] == expected.answer.text
        np.testing.assert_allclose(answer["heat_maps"], expected.heat_maps, atol=1e-4)

        unknown = client.ask(model="feature-file", name="unknown.png")
        assert "unknown.png is not one of them" in unknown.text
        known = unknown.text.partition("such as ")[2].partition(")")[0]
        assert client.answers(model="feature-file", name=known)
        assert client.answers("what is this", model=tiny_folder.name, choice="cat") == ["cat"]


def test_folders_of_one_name_are_told_apart(tmp_path):
    for run in ("monday", "friday"):
        (tmp_path / run / "model").mkdir(parents=True)
    with serving(*(SwatchModel(str(folder)) for folder in sorted(tmp_path.glob("*/*")))) as client:
        names = [model["id"] for model in client.get("/v1/models").json()["data"]]
    assert names == ["friday/model", "monday/model"]


@pytest.mark.pretrained
def test_blip_answers_many_clients_as_it_answers_one(blip, photo, monkeypatch):
    monkeypatch.setattr(blip, "cached_images", blip.cached_images)
    questions = ["What animal is this?", "What color is it?", "Is it asleep?", "How many eyes?"]
    pictures = [photo.read_bytes(), photo.with_name("coffee.jpg").read_bytes()]
    asked = list(itertools.product(questions, pictures))
    with serving(blip) as client, ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda pair: client.ask(*pair), asked)
        answers = [reply.json()["answers"][0] for reply in replies]
    assert answers[0]["answer"] == "cat"
    assert answers == [blip.ask(image, question).to_dict() for question, image in asked]
