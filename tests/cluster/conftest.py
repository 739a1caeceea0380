import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest


@pytest.fixture(scope="module")
def ray_settings():
    """Ray's files stay out of the user's home. Its sockets need a short path."""
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", scratch)
        patch.setenv("RAY_AUTH_TOKEN", "of-the-tests")
        patch.setenv("RAY_worker_niceness", "0")
        patch.setenv("RAY_raylet_start_wait_time_s", "90")
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="module")
def nodes(ray_settings, tmp_path_factory):
    """A head, and a node with two cores on which no relative path of the tests leads anywhere."""
    home = tmp_path_factory.mktemp("other-node")
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("nodes.py"), "2"],
        cwd=home,
        env=os.environ | {"VQAKIT_CACHE": str(home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        address = process.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield SimpleNamespace(address=address, cache=home, process=psutil.Process(process.pid))


@pytest.fixture
def cluster(nodes, monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_ADDRESS", nodes.address)
    monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return nodes
