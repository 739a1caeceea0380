"""Kills and a full disk: nothing finished is lost, nothing half-written is trusted, and the next
run completes. VQAKIT_TEST_STOPS sets how many stops of each kind a command gets.
"""

import hashlib
import os
import random
import re
from contextlib import suppress
from itertools import product

import pytest

import vqakit
from tests.data.server import serving
from tests.data.test_downloads import tarred, zipped
from tests.models.hub_server import serving_hub
from tests.stops import jobs
from tests.stops.stopping import Stop, finish, interrupt
from tests.teaching.samples import write_tiles
from vqakit import VqaError
from vqakit.data.downloads.catalogue import Contents, Item

STOPS = int(os.environ.get("VQAKIT_TEST_STOPS", "1"))


def stopped_runs(job, whole, moments, times=1):
    """Folders in which the job was stopped, given that of a whole run."""
    chance = random.Random(0)
    sizes = [len(content) for content in jobs.contents(whole).values() if content]
    kills = chance.sample(range(moments), min(2 * STOPS * times, moments))
    stops = [Stop(moment) for moment in kills] + [
        Stop(room=chance.randrange(chance.choice(sizes)), fatal=fatal)
        for fatal, _ in product((False, True), range(STOPS * times))
    ]
    for number, stop in enumerate(stops):
        folder = whole.with_name(f"stop{number}")
        print(stop)
        if message := interrupt(job, folder, stop):
            assert stop.room is not None
            assert "too large" in message and str(folder) in message
        yield folder


def litter(folder):
    scratch = r"\.(part|incomplete|resume|unpack\w+|tmp\w+|teaching-\w+)$|^\..*\.[0-9a-f]{8}\."
    return [path.name for path in folder.rglob("*") if re.search(scratch, path.name)]


def test_a_first_run(tiny_folder, photo, tmp_path):
    with serving_hub(jobs.contents(tiny_folder)) as hub:
        built = tmp_path / "built"
        right, _ = finish(jobs.FirstRun(hub.url, photo), built)
        job = jobs.FirstRun(hub.url, photo, built)
        _, moments = finish(job, whole := tmp_path / "whole")
        for folder in stopped_runs(job, whole, moments):
            arrived = {path.name for path in folder.glob("hub/*/snapshots/*/*")}
            hub.fetched.clear()
            assert finish(job, folder)[0] == right
            assert not arrived & set(hub.fetched)
            assert not litter(folder)


def test_a_download(tmp_path):
    chance = random.Random(0)
    text, *pictures = (chance.randbytes(3000) for _ in range(4))
    files = {
        "text": text,
        "pictures.zip": zipped({f"{n}.png": picture for n, picture in enumerate(pictures)}),
        "parts.tar": tarred({"a.json": b"first", "b.json": b"second"}),
    }
    with serving() as server:
        server.files |= files
        job = jobs.Download(
            [
                Item((f"{server.url}/text",), None, len(text), hashlib.sha256(text).hexdigest()),
                Item((f"{server.url}/pictures.zip",), Contents("*.png", "images", 3)),
                Item((f"{server.url}/parts.tar",), Contents("*.json")),
            ]
        )
        right, moments = finish(job, whole := tmp_path / "whole")
        assert len(right) == 6
        for folder in stopped_runs(job, whole, moments, times=2):
            held = jobs.contents(folder / "data")
            assert all(held[name] == right[name] for name in held.keys() & right.keys())
            server.requests.clear()
            assert finish(job, folder)[0] == right
            for name, start in server.requests:
                assert name not in held and start == len(held.get(f"{name}.part", b""))


@pytest.mark.parametrize("name", ["out.jsonl", "out.txt"])
def test_predicting(tmp_path, name):
    job = jobs.Predict(name)
    (right, _), moments = finish(job, whole := tmp_path / "whole")
    for folder in stopped_runs(job, whole, moments):
        written = jobs.contents(folder).get(name, b"")
        if written != right:
            with pytest.raises(VqaError):
                vqakit.score("shapes", folder / name, limit=job.limit)
        (again, resumed), _ = finish(job, folder)
        assert again == right
        assert resumed >= written.count(b"\n") or written == right
        assert not litter(folder)


def test_training(tmp_path):
    right, moments = finish(jobs.train, whole := tmp_path / "whole")
    for folder in stopped_runs(jobs.train, whole, moments):
        epochs = jobs.contents(folder).get("model/curves.jsonl", b"")
        with suppress(VqaError):
            if vqakit.load(folder / "model", "cpu").manifest.finished:
                assert jobs.checksum(folder / "model") == right
        assert finish(jobs.train, folder)[0] == right
        # Each line holds its epoch's time, so one that was done again would differ.
        assert (folder / "model" / "curves.jsonl").read_bytes().startswith(epochs)
        assert not litter(folder)


def test_teaching(tiny_folder, tmp_path):
    job = jobs.Teach(write_tiles(tmp_path / "tiles", 6), tiny_folder)
    right, moments = finish(job, whole := tmp_path / "whole")
    for folder in stopped_runs(job, whole, moments):
        with suppress(VqaError):
            vqakit.load(folder / "model", "cpu", "full")
            assert jobs.checksum(folder / "model") == right
        assert finish(job, folder)[0] == right
        assert not litter(folder)
