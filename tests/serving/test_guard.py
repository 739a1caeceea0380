import asyncio
import json
import tempfile

import httpx2
import pytest

from tests.evaluation.swatches import SwatchModel
from tests.serving.servers import data_url, other_site, picture, serving
from vqakit.serving import create_app

PATHS = ["/", "/config", "/theme.css", "/docs", "/openapi.json", "/v1/models"]
PATHS += ["/static/js/iframeResizer.contentWindow.min.js"]


@pytest.fixture(scope="module")
def client():
    with serving(SwatchModel(), page=True) as client:
        yield client


def events(client):
    """The number of each event that the page sends, and how many values go with it."""
    listed = client.get("/config").json()["dependencies"]
    return {event["id"]: len(event["inputs"]) for event in listed if event["backend_fn"]}


def send_event(client, number, data):
    body = json.dumps({"fn_index": number, "data": data})
    kind = {"content-type": "application/json"}
    return client.post("/gradio_api/run/predict", content=body, headers=kind)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "site.example"},
        {"host": "localhost.site.example"},
        {"host": "site.example@localhost"},
        {"host": "["},
        {"origin": "https://site.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"x-forwarded-for": "192.0.2.1"},
    ],
    ids=str,
)
def test_other_sites_and_computers_are_refused(client, headers):
    assert client.ask(headers=headers).status_code == 403
    assert {client.get(path, headers=headers).status_code for path in PATHS} == {403}


def test_its_own_pages_and_links_to_it_are_let_in(client):
    for host in ("localhost:8000", "LOCALHOST", "127.0.0.1:8000", "[::1]:8000"):
        assert client.answers(headers={"host": host, "origin": f"http://{host}"}) == ["red"]
    page = client.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert "access-control-allow-origin" not in page.headers


def test_in_any_server_the_application_refuses_other_computers():
    app = create_app(SwatchModel(), blip=False, page=False)

    async def status(address):
        transport = httpx2.ASGITransport(app, client=(address, 1))
        async with httpx2.AsyncClient(transport=transport) as client:
            return (await client.get("http://localhost/v1/models")).status_code

    assert [asyncio.run(status(each)) for each in ("192.0.2.1", "::1")] == [403, 200]


def test_a_key_guards_everything_but_health():
    with serving(SwatchModel(), api_key="s3:cret", page=True) as client:
        for offered in ("", "Bearer", "Bearer s3:cre", "Basic !", "s3:cret", b"Bearer \xff"):
            wrong = {"authorization": offered}
            assert {client.get(path, headers=wrong).status_code for path in PATHS} == {401}
            assert client.ask(headers=wrong).status_code == 401
        assert send_event(client, 0, [""]).status_code == 401
        assert client.get("/health").status_code == 200

        assert {client.get(path, auth=("me", "s3:cret")).status_code for path in PATHS} == {200}
        right = {"authorization": "Bearer s3:cret", "host": "vqa.example"}
        assert client.answers(headers=right) == ["red"]
        assert client.ask(headers=right | {"origin": "https://site.example"}).status_code == 403


def test_the_pages_routes_fetch_no_address_and_open_no_path(client, tmp_path):
    (path := tmp_path / "red.png").write_bytes(picture())
    with other_site(picture()) as (site, asked):
        for target in (f"{site}/red.png", str(path)):
            for route in ("gradio_api/file=", "file=", "gradio_api/proxy=", "static/", "assets/"):
                assert client.get(f"/{route}{target}").status_code == 404
            as_file = {"path": target, "url": target, "meta": {"_type": "gradio.FileData"}}
            for number, count in events(client).items():
                for value in (target, as_file):
                    reply = send_event(client, number, [value] * count)
                    assert reply.status_code in {404, 422} or not count
    assert asked == []
    for route in ("upload", "queue/join", "call/predict", "component_server"):
        assert client.post(f"/gradio_api/{route}", files={"files": picture()}).status_code == 404


def test_odd_events_are_answered_or_refused(client):
    for number, count in (events(client) | {999: 0, -1: 1}).items():
        for value in (None, "", "\ud83d", "\0", "[]", "{}", "[" * 9000, "1e999"):
            for first in (value, data_url(picture())):
                data = [first, "Colour?", value, value, None, None][:count]
                assert send_event(client, number, data).status_code in {200, 404, 422}


def test_a_large_upload_never_touches_the_disk(client, monkeypatch):
    monkeypatch.delattr(tempfile, "TemporaryFile")
    assert client.answers(image=picture(width=60_000, kind="BMP")) == ["red"]
