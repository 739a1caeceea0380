import hashlib
import io
import json
import random
import shutil
import tarfile
import zipfile
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from tests.data.samples import vqa_documents, write
from tests.data.server import serving
from vqakit import VqaError, download, read_dataset
from vqakit.data.downloads import _alone_in
from vqakit.data.downloads.catalogue import CATALOGUE, Contents, Item

TEXT = random.Random(0).randbytes(4000)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()


def tarred(files, links=()):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        for name in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, ".."
            archive.addfile(member)
    return content.getvalue()


PICTURES = {"deep/1.png": TEXT, "deep/2.png": b"two", "README": b"not wanted"}
FILES = {"text": TEXT, "a.zip": zipped(PICTURES)}
UNPACKED = {"images/1.png": TEXT, "images/2.png": b"two"}
WHOLE = {"text": TEXT, **UNPACKED}


def held(folder):
    files = [path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Every address in the catalogue leads here, so that no test can reach a real one."""
    monkeypatch.setenv("no_proxy", "*")
    with serving() as server:
        for name, items in CATALOGUE.items():
            local = [
                replace(item, addresses=[server.url + urlsplit(a).path for a in item.addresses])
                for item in items
            ]
            monkeypatch.setitem(CATALOGUE, name, local)
        text = Item((f"{server.url}/text",), None, len(TEXT), hashlib.sha256(TEXT).hexdigest())
        addresses = (f"{server.url}/a.zip", f"{server.url}/b.tar")
        pictures = Item(addresses, Contents("*.png", "images", 2), is_pictures=True)
        monkeypatch.setitem(CATALOGUE, "sample", [text, pictures])
        server.files |= FILES
        yield server


def test_files_are_fetched_once_and_unpacked(server, tmp_path):
    server.faults["text"] = ["redirect"]
    assert held(download("Sample", tmp_path)) == WHOLE
    server.requests.clear()
    assert (held(download("sample", tmp_path)), server.requests) == (WHOLE, [])


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "fault, message",
    [
        ("404", "answered 404"),
        ("page", "a web page"),
        ("short", "not the published 4,000|not a whole archive"),
        ("cut, no ranges", "cannot resume"),
    ],
)
def test_a_failure_keeps_nothing_broken_and_says_where_the_file_goes(
    server, tmp_path, name, fault, message
):
    server.faults[name] = [fault]
    with pytest.raises(VqaError, match=message) as caught:
        download("sample", tmp_path)
    assert f"save it as {tmp_path / name}" in str(caught.value)
    assert held(tmp_path) == (UNPACKED if name == "text" else {"text": TEXT})

    write(tmp_path / name, FILES[name])
    server.requests.clear()
    assert held(download("sample", tmp_path)) == WHOLE | {name: FILES[name]}
    assert not server.requests


def test_a_broken_connection_is_resumed(server, tmp_path):
    server.faults["text"] = ["cut", "cut"]
    assert held(download("sample", tmp_path)) == WHOLE
    assert server.requests[:3] == [("text", 0), ("text", 2000), ("text", 3000)]


@pytest.mark.parametrize("outage", ["404", "page"])
def test_a_later_run_resumes_and_an_outage_costs_nothing(server, tmp_path, outage):
    server.faults["text"] = ["cut", outage]
    with pytest.raises(VqaError):
        download("sample", tmp_path, images=False)
    assert held(tmp_path) == {"text.part": TEXT[:2000]}
    assert held(download("sample", tmp_path, images=False)) == {"text": TEXT}
    assert server.requests[-1] == ("text", 2000)


@pytest.mark.parametrize(
    "part, fault",
    [
        (b"stale", None),
        (TEXT, None),
        (TEXT * 2, None),
        (TEXT[:9], "no ranges"),
        (TEXT[:9], "wrong range"),
    ],
    ids=["stale", "whole", "too long", "no ranges", "wrong range"],
)
def test_whatever_part_was_left_the_result_is_whole(server, tmp_path, part, fault):
    write(tmp_path / "text.part", part)
    server.faults["text"] = [fault]
    assert held(download("sample", tmp_path)) == WHOLE


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("text", TEXT[::-1], "checksum"),
        ("a.zip", FILES["a.zip"].replace(b"two", b"owt"), "not a whole archive"),
        ("a.zip", zipped({"1.png": b"one"}), "holds 1 files like"),
        ("a.zip", zipped(PICTURES | {"../3.png": b"x"}), "points outside"),
        ("a.zip", zipped(PICTURES | {"..\\3.png": b"x"}), "points outside"),
        ("a.zip", zipped(PICTURES | {"other/1.png": b"x"}), "two files called"),
    ],
    ids=range(6),
)
def test_wrong_content_is_refused_whole(server, tmp_path, name, content, message):
    server.files[name] = content
    with pytest.raises(VqaError, match=message):
        download("sample", tmp_path / "out")
    kept = UNPACKED if name == "text" else ["text"]
    assert set(held(tmp_path)) == {f"out/{name}" for name in kept}


def test_the_second_address_is_tried_and_links_stay_in_the_archive(server, tmp_path):
    server.files = {"text": TEXT, "b.tar": tarred(PICTURES, links=["3.png"])}
    assert held(download("sample", tmp_path)) == WHOLE


def test_files_that_were_there_are_never_replaced(tmp_path):
    mine = {"text": b"mine", "images/1.png": b"mine"}
    for name, content in mine.items():
        write(tmp_path / name, content)
    with pytest.raises(VqaError, match=r"text cannot be used.*Replace or delete it"):
        download("sample", tmp_path)
    assert held(tmp_path) == WHOLE | mine


def test_a_full_disk_is_seen_before_the_download(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(VqaError, match="MB free"):
        download("sample", tmp_path)
    assert not held(tmp_path)


def test_one_download_at_a_time_into_a_folder(tmp_path):
    with _alone_in(tmp_path), pytest.raises(VqaError, match="Another download"):
        download("sample", tmp_path)


@pytest.mark.parametrize("name, prefix", [("vqa1", ""), ("vqa2", "v2_")])
def test_vqa_from_a_mirror_is_ready_to_read(server, tmp_path, vqa, name, prefix):
    questions, annotations = map(json.dumps, vqa_documents())
    for archive, files in {
        "Questions": {f"{prefix}OpenEnded_mscoco_val2014_questions.json": questions},
        "Annotations": {f"{prefix}mscoco_val2014_annotations.json": annotations},
    }.items():
        server.files[f"mirror/{prefix}{archive}_Val_mscoco.zip"] = zipped(files)
    options = ["--split", "val", "--no-images", "--mirror", f"{server.url}/mirror/", "--json"]
    status, output, _ = vqa("data", "download", name, "--out", tmp_path, *options)
    assert (status, json.loads(output)) == (0, {"folder": str(tmp_path)})
    assert len(read_dataset(tmp_path)[0].answers) == 10


def test_daquar_matches_its_checksums_and_is_ready_to_read(server, tmp_path, daquar):
    server.files = {path.name: path.read_bytes() for path in daquar.glob("qa.*")}
    pictures = {f"nyu_depth_images/image{number}.png": b"" for number in range(1, 1450)}
    server.files["nyu_depth_images.tar"] = tarred(pictures)
    dataset = read_dataset(download("daquar", tmp_path, mirror=server.url))
    dataset.check_images()
    assert dataset.examples == read_dataset(daquar).examples


def test_features_of_one_name_are_kept_apart(server, tmp_path):
    places = [f"{s}/{net}" for s in ("train2014", "val2014") for net in ("fb_resnet", "vgg_net")]
    for place in places:
        archive = zipped({"any/blobs.fc7.npy": place})
        server.files[f"mateusz16visual_features/vqa/{place}.zip"] = archive
    found = held(download("vqa-features", tmp_path))
    assert found == {f"{place}/blobs.fc7.npy": place.encode() for place in places}


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["coco"], "Choose: daquar, vqa1"),
        (["shapes"], "built in"),
        (["glove", "--split", "val"], "not divided"),
        (["vqa2", "--split", "all"], "It has: train2014, val2014, test2015"),
        (["glove", "--mirror", "a-folder"], "starts with http"),
        (["glove"], "save it as glove/glove.6B.zip"),
    ],
)
def test_the_command_fails_with_one_message(tmp_path, monkeypatch, vqa, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, output, errors = vqa("data", "download", *arguments)
    assert (status, output) == (2, "")
    assert message in errors
