"""Reading made-up data of the size of VQA v2's validation split, in each format.

python -m benchmarks.data_speed [FOLDER]    # FOLDER keeps the generated files for another run
"""

import csv
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.generated_vqa import ANNOTATIONS_FILE, QUESTIONS_FILE, write_vqa
from benchmarks.processes import VQA, calling, run

TABLES = ("rows.csv", "rows.jsonl", "rows.parquet", "rows.xlsx")


def write_all(folder):
    """The VQA files, their questions as tables with one answer, and an empty file per picture."""
    import openpyxl
    import pyarrow as pa
    import pyarrow.parquet

    from vqakit import read_dataset

    folder = Path(folder)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    if not (folder / ANNOTATIONS_FILE).exists():
        write_vqa(folder)
    header = ("image", "question", "answer")
    rows = [(f"{e.image_name}.jpg", e.question, e.answers[0]) for e in read_dataset(folder)]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    for name in {row[0] for row in rows}:
        (folder / "images" / name).touch()
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, records)))
    pyarrow.parquet.write_table(pa.Table.from_pylist(records), folder / "rows.parquet")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (header, *rows):
        sheet.append(row)
    book.save(folder / "rows.xlsx")


def read(path):
    start = time.perf_counter()
    from vqakit import read_dataset

    dataset = read_dataset(path)
    seconds = time.perf_counter() - start
    dataset.check_images()
    return seconds, time.perf_counter() - start - seconds


def plain_json(folder):
    start = time.perf_counter()
    _ = [json.loads(Path(folder, name).read_bytes()) for name in (QUESTIONS_FILE, ANNOTATIONS_FILE)]
    return time.perf_counter() - start


def main(folder):
    if not Path(folder, TABLES[-1]).exists():
        run(*calling("data_speed", "write_all", folder))
    for name in (QUESTIONS_FILE, *TABLES):
        found = run(*calling("data_speed", "read", Path(folder, name)))
        seconds, checking = json.loads(found.output)
        memory = f"{found.peak_bytes / 1e6:.0f} MB"
        print(f"{name}: {seconds:.2f} s, then {checking:.2f} s to find the pictures; {memory}")
    peer = run(*calling("data_speed", "plain_json", folder))
    print(f"json.loads alone: {float(peer.output):.2f} s; {peer.peak_bytes / 1e6:.0f} MB")
    stats = run(*VQA, "data", "stats", folder)
    print(f"vqa data stats: {stats.seconds:.2f} s; {stats.peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else scratch)
