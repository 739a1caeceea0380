import asyncio
import io
import zipfile

import pytest
from openpyxl import load_workbook

import vqakit
from tests.serving.servers import picture
from vqakit.images import read_image
from vqakit.serving import limits
from vqakit.serving.page import corrections
from vqakit.serving.upload import Upload

TEXTS = [
    "=1+1",
    "007",
    "1.50",
    "@cmd",
    "-5",
    "'tis",
    "1/2",
    "NA",
    "#N/A",
    "true",
    '"猫"',
    "_x0041_",
]


def correct(*rows):
    saved = ""
    for colour, question, answer in rows:
        asked = corrections.Correction(picture(colour, kind="JPEG"), question).to_json()
        saved = asyncio.run(corrections.add(saved, asked, answer))[0]
    return saved


def download(name, saved):
    return Upload.from_data_url(asyncio.run(corrections.download(name, saved))[1]).content


def read(source):
    data = vqakit.read_dataset(source)
    pixels = [read_image(data.image(each.image_name)).getpixel((0, 0)) for each in data]
    return [
        ("red" if red > blue else "blue", each.question, *each.answers)
        for each, (red, _, blue) in zip(data, pixels, strict=True)
    ]


def test_both_downloads_are_data_sets_that_keep_text_as_text(tmp_path):
    rows = [(("red", "blue")[number % 2], text, text) for number, text in enumerate(TEXTS)]
    saved = correct(*rows)
    (tmp_path / "corrections.parquet").write_bytes(download("corrections.parquet", saved))
    assert read(tmp_path / "corrections.parquet") == rows

    zipfile.ZipFile(io.BytesIO(download("corrections.zip", saved))).extractall(tmp_path / "zip")
    assert read(tmp_path / "zip") == rows
    sheet = load_workbook(tmp_path / "zip" / "corrections.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


def test_a_second_correction_replaces_the_first(tmp_path):
    saved = correct(("red", "Hm?", "one"), ("blue", "Hm?", "two"), ("red", "Hm? ", " three\n"))
    (tmp_path / "a.parquet").write_bytes(download("a.parquet", saved))
    assert read(tmp_path / "a.parquet") == [("blue", "Hm?", "two"), ("red", "Hm?", "three")]


def test_the_list_never_grows_past_what_can_be_downloaded(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 3000)
    with pytest.raises(vqakit.VqaError, match="The list is full"):
        correct(*(("red", text, text) for text in TEXTS))
