"""Right answers that a visitor gives. The browser holds them, as JSON, until they download."""

import io
import re
import zipfile

import msgspec

from vqakit.answering.limits import check_question
from vqakit.errors import VqaError
from vqakit.serving import limits
from vqakit.serving.page.markup import data_url, render
from vqakit.serving.upload import in_picture_thread
from vqakit.storage import content_key

_COLUMNS = ("image", "question", "answer")
_UNSTORABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Correction(msgspec.Struct, frozen=True):
    picture: bytes
    question: str
    answer: str = ""

    @property
    def image_name(self) -> str:
        """By content, so that the folders of several downloads can be merged."""
        return f"{content_key(self.picture)[:16]}.jpg"

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()


async def add(saved: str, asked: str, answer: str) -> list[str]:
    if not asked:
        raise VqaError("Ask a question first, then give its right answer.")
    new = _decode(asked, Correction)
    check_question(new.question)
    new = Correction(new.picture, _one_line(new.question), _one_line(answer))
    if not new.answer:
        raise VqaError("Type the right answer first.")
    rows = [
        row for row in _rows(saved) if (row.picture, row.question) != (new.picture, new.question)
    ]
    saved, listed = _state([*rows, new])
    # They must fit in one request, or they could never be downloaded.
    if len(msgspec.json.encode(saved)) > limits.MAX_BODY_BYTES * 0.9:
        raise VqaError("The list is full. Download it, then reload the page to start another.")
    return [saved, listed, ""]


async def remove_last(saved: str) -> list[str]:
    return _state(_rows(saved)[:-1])


async def download(file_name: str, saved: str) -> list[str]:
    if not (rows := _rows(saved)):
        raise VqaError("There are no corrections yet.")
    pack = _parquet if file_name.endswith(".parquet") else _zipped_workbook
    content = await in_picture_thread(lambda: pack(rows))
    return [file_name, data_url(content, "application/octet-stream")]


def _parquet(rows: list[Correction]) -> bytes:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    cells = [
        ({"bytes": row.picture, "path": row.image_name}, row.question, row.answer) for row in rows
    ]
    file = io.BytesIO()
    write_table(
        pa.Table.from_pylist([dict(zip(_COLUMNS, row, strict=True)) for row in cells]), file
    )
    return file.getvalue()


def _zipped_workbook(rows: list[Correction]) -> bytes:
    """Unlike CSV, a workbook can say that "=1+1" and "007" are text."""
    from openpyxl import Workbook

    book, file = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    sheet.append(_COLUMNS)
    for number, row in enumerate(rows, 2):
        for column, text in enumerate((row.image_name, row.question, row.answer), 1):
            cell = sheet.cell(number, column, _one_line(text))
            cell.data_type, cell.number_format = "s", "@"
    for letter, width in zip("ABC", (22, 60, 30), strict=True):
        sheet.column_dimensions[letter].width = width
    with zipfile.ZipFile(file, "w") as archive:
        for name, picture in {row.image_name: row.picture for row in rows}.items():
            archive.writestr(f"images/{name}", picture)
        with archive.open("corrections.xlsx", "w") as table:
            book.save(table)
    return file.getvalue()


def _one_line(text: str) -> str:
    """Without the control characters that a workbook cannot hold."""
    return " ".join(_UNSTORABLE.sub(" ", text).split())


def _rows(saved: str) -> list[Correction]:
    return _decode(saved or "[]", list[Correction])


def _state(rows: list[Correction]) -> list[str]:
    return [msgspec.json.encode(rows).decode(), render("corrections", rows)]


def _decode[Value](text: str, kind: type[Value]) -> Value:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise VqaError(f"The page sent damaged corrections ({error}).") from None
