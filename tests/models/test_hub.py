"""The real hub client, against a hub of our own."""

import time

import pytest
from filelock import FileLock
from huggingface_hub import constants

from tests.models.hub_server import REPOSITORY, client_settings, etag, serving_hub
from vqakit import VqaError
from vqakit.models.hub import hub_file

FILES = {"config.json": b'{"a": 1}', "model.safetensors": bytes(range(256))}
WEIGHTS = "model.safetensors"


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "*")
    with serving_hub(FILES) as server:
        for name, value in client_settings(server.url, tmp_path).items():
            monkeypatch.setattr(constants, name, value)
        yield server


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_fetched_once_and_again_if_damaged(hub, name):
    assert hub_file(REPOSITORY, name) == hub_file(REPOSITORY, name)
    assert hub.fetched == [name]
    hub_file(REPOSITORY, name).write_bytes(FILES[name][::-1])
    assert hub_file(REPOSITORY, name).read_bytes() == FILES[name]


def test_a_file_in_the_store_that_repositories_share_is_not_taken_for_damaged(hub, tmp_path):
    """Where the client puts what it gets through Xet, as it does by default."""
    blob = hub_file(REPOSITORY, WEIGHTS).resolve()
    stored = tmp_path / "blobs" / "ab" / ("ab" * 32)
    stored.parent.mkdir(parents=True)
    blob.symlink_to(blob.rename(stored))
    assert hub_file(REPOSITORY, WEIGHTS).read_bytes() == FILES[WEIGHTS]
    assert hub.fetched == [WEIGHTS]


def test_wrong_bytes_of_the_right_length_are_never_given(hub):
    hub.spoilt[WEIGHTS] = 3
    with pytest.raises(VqaError, match="checksum"):
        hub_file(REPOSITORY, WEIGHTS)
    with pytest.raises(VqaError, match="checksum"):
        hub_file(REPOSITORY, WEIGHTS)
    assert hub_file(REPOSITORY, WEIGHTS).read_bytes() == FILES[WEIGHTS]


@pytest.mark.parametrize("status", [401, 403, 404, 429, 500, 503])
def test_an_error_of_the_hub_is_named_and_spares_what_is_cached(hub, monkeypatch, status):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    cached = hub_file(REPOSITORY, "config.json")
    hub.status = status
    assert hub_file(REPOSITORY, "config.json") == cached
    with pytest.raises(VqaError, match=f"Cannot download {WEIGHTS} .*{status}"):
        hub_file(REPOSITORY, WEIGHTS)
    hub.status = 200
    assert hub_file(REPOSITORY, WEIGHTS).read_bytes() == FILES[WEIGHTS]


@pytest.mark.parametrize(("fault", "value"), [("portal", True), ("cut_at", 100)])
def test_a_bad_network_leaves_nothing_that_is_trusted(hub, monkeypatch, fault, value):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with monkeypatch.context() as patch:
        patch.setattr(hub, fault, value)
        with pytest.raises(VqaError, match="Cannot download"):
            hub_file(REPOSITORY, WEIGHTS)
    assert hub_file(REPOSITORY, WEIGHTS).read_bytes() == FILES[WEIGHTS]


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_says_how_to_log_in(hub, status):
    hub.status = status
    with pytest.raises(VqaError, match="HF_TOKEN"):
        hub_file(REPOSITORY, WEIGHTS)


def test_offline_only_whole_cached_files_are_given(hub, monkeypatch):
    cached = hub_file(REPOSITORY, "config.json")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert hub_file(REPOSITORY, "config.json") == cached
    cached.write_bytes(b"{}")
    for name in FILES:
        with pytest.raises(VqaError, match=r"offline mode is enabled.*HF_HUB_OFFLINE"):
            hub_file(REPOSITORY, name)
    assert hub.fetched == ["config.json"]


def test_a_part_stays_only_while_its_download_lives(tmp_path):
    blobs = hub_file(REPOSITORY, "config.json").resolve().parent
    dead = blobs / f"{etag(WEIGHTS, FILES[WEIGHTS])}.0123abcd.incomplete"
    live = blobs / "other.0123abcd.incomplete"
    dead.touch()
    live.touch()
    with FileLock(tmp_path / ".locks" / blobs.parent.name / "other.lock"):
        hub_file(REPOSITORY, WEIGHTS)
    assert list(blobs.glob("*.incomplete")) == [live]
