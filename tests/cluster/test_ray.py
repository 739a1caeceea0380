"""Answering and encoding on Ray. Every node is on loopback."""

import ipaddress
import json
import pickle
import shutil
import socket
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import vqakit
from tests.evaluation.swatches import SwatchModel, write_table
from tests.teaching.samples import tile, write_tiles
from tests.training.samples import SAN, checksum, write_flags
from vqakit import VqaError
from vqakit.cluster import on_ray
from vqakit.evaluation.journal import Journal
from vqakit.models.blip.checkpoint import Checkpoint
from vqakit.training.teaching.observations import Eyes

BRIEF = SAN | {"epochs": 1, "backbone": "shallow-cnn"}


def workers(root):
    """Those that descend from a process of this test's."""
    found = []
    for process in root.children(recursive=True):
        with suppress(psutil.Error):
            if "MapWorker" in "".join(process.cmdline()):
                found.append(process)
    return found


def test_a_cluster_answers_as_one_machine_does_though_workers_die(
    cluster, vqa, tiny_folder, monkeypatch
):
    data = write_tiles(Path("data"), 108)
    monkeypatch.setattr("vqakit.training.teaching.course._ENOUGH_HELD_OUT", 1)
    vqakit.teach(data, "model", model=tiny_folder, precision="full", limit=24)
    Path("model/private.csv").write_text("not the model's")
    Path("data/tile-50.png").write_bytes(b"damaged")
    common = ["predict", data, "--model", "model", "--top-k", 2, "--precision", "full", "--json"]
    assert vqa(*common, "--out", "alone.csv")[0] == 1
    # That run's first ten answers are left for the cluster to resume from.
    entries = Path("alone.csv.resume").read_text().splitlines(keepends=True)
    Path("ray.csv.resume").write_text("".join(entries[:10]))

    add, added, killed = Journal.add, [], []

    def add_and_kill(journal, key, predictions):
        added.append(key)
        if len(added) == 5:
            killed.extend(workers(cluster.process))
            for process in killed:
                process.kill()
        add(journal, key, predictions)

    monkeypatch.setattr(Journal, "add", add_and_kill)
    status, output, notes = vqa(*common, "--out", "ray.csv", "--ray")
    assert (status, json.loads(output)) == (1, {"count": 216, "failed": 2, "resumed": 20})
    assert killed
    assert len(added) == len(set(added)) == 108 - 10 - 1
    assert Path("ray.csv").read_bytes() == Path("alone.csv").read_bytes()
    assert "tile-50.png is not an image" in notes
    sent = {path.name for path in cluster.cache.glob("models/*/*")}
    assert {"model.safetensors", "vqakit.json", "tokenizer.json"} <= sent
    assert "private.csv" not in sent


def test_a_worker_s_refusal_is_a_plain_message(cluster, vqa, tmp_path):
    arguments = [write_table(tmp_path), "--model", "nonesuch", "--ray"]
    status, output, notes = vqa("eval", *arguments)
    assert (status, output) == (2, "")
    assert "Error: There is no model 'nonesuch'" in notes
    assert "Traceback" not in notes


def test_a_local_instance_encodes_the_same_features_and_stays_on_loopback(
    ray_settings, tmp_path, monkeypatch
):
    def train(name, **options):
        monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path / f"{name}-cache"))
        return vqakit.train("san", data, tmp_path / name, settings=BRIEF, **options).folder

    data = write_flags(tmp_path / "data")
    alone = train("alone")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("vqakit.training.feature_cache.extract", None)
    before = set(psutil.Process().children(recursive=True))
    with on_ray():
        assert checksum(train("ray", ray=True)) == checksum(alone)
        commands, addresses = [], []
        for process in set(psutil.Process().children(recursive=True)) - before:
            with suppress(psutil.Error):
                commands += process.cmdline()
                addresses += [connection.laddr.ip for connection in process.net_connections()]
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses)
    # That program asks the clouds' metadata services, whatever it is told.
    assert not any(part.endswith("dashboard.py") for part in commands)


def test_a_worker_sees_as_the_teacher_does_from_a_copy_of_the_model(tiny_folder, tmp_path):
    here = Eyes(Checkpoint(str(tiny_folder)), "cpu", "full").extractor()
    make, model = pickle.loads(pickle.dumps(here.recipe))
    there = make(str(shutil.copytree(model, tmp_path / "copy")))
    pixels = here.prepare(tile("Zorblax 7"))[None]
    assert there.identity == here.identity
    assert (there.encode(pixels) == here.encode(pixels)).all()


@pytest.mark.parametrize(
    ("address", "message"),
    [("127.0.0.1:{}", "refused"), ("ray://127.0.0.1:{}", "on a node"), ("head", "HOST:PORT")],
)
def test_a_wrong_address_is_refused(ray_settings, vqa, tmp_path, monkeypatch, address, message):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", address.format(deaf.getsockname()[1]))
        status, _, notes = vqa("eval", write_table(tmp_path), "--ray")
    assert status == 2
    assert message in notes


def test_a_loaded_model_cannot_be_sent(tmp_path):
    with pytest.raises(VqaError, match="name or folder"):
        vqakit.predict(write_table(tmp_path), tmp_path / "out.csv", model=SwatchModel(), ray=True)
