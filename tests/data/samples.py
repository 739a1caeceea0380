"""Small data files, written as the programs that people use would write them."""

import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet

from vqakit import read_dataset

HEADER = ["image", "question", "answer"]
ROWS = [
    ["a.jpg", "How many cups, in all?", "2"],
    ["a.jpg", "What is the code?", "007"],
    ["b.jpg", "Who is in the café?", "None"],
    ["c.jpg", 'What does the "sign" say?', "N/A"],
]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_table(path, rows=ROWS, header=HEADER):
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [dict(zip(header, row, strict=False)) for row in rows]
    match path.suffix:
        case ".csv" | ".tsv":
            with path.open("w", newline="", encoding="utf-8") as file:
                dialect = "excel" if path.suffix == ".csv" else "excel-tab"
                csv.writer(file, dialect).writerows([header, *rows])
        case ".json":
            write(path, json.dumps(records))
        case ".jsonl":
            write(path, "\n".join(map(json.dumps, records)))
        case ".parquet":
            pyarrow.parquet.write_table(pa.Table.from_pylist(records), path)
        case ".xlsx":
            write_workbook(path, {"Sheet1": [header, *rows]})
    return path


def write_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def touch(folder, *names):
    """Stand-ins for pictures: readers look for the files but never decode them."""
    return [write(folder / name, name) for name in names]


def read_rows(source, **options):
    return [[e.image_name, e.question, *e.answers] for e in read_dataset(source, **options)]


def vqa_documents(split="val2014", count=3, **question_fields):
    """The questions and the annotations, which are listed in the opposite order."""
    ids = [{"question_id": 420 + number, "image_id": 42} for number in range(count)]
    questions = [
        {**one, "question": f"Is it {one['question_id']}?", **question_fields} for one in ids
    ]
    answers = [{"answer": word, "answer_confidence": "maybe"} for word in ["yes"] * 9]
    annotations = [
        {
            **one,
            "question_type": "is it",
            "answer_type": "yes/no",
            "answers": [*answers, {"answer": str(one["question_id"]), "answer_confidence": "no"}],
        }
        for one in reversed(ids)
    ]
    frame = {"data_subtype": split}
    return frame | {"questions": questions}, frame | {"annotations": annotations}


def write_vqa(folder, split="val2014", prefix="v2_", task="OpenEnded", scenes="mscoco", **fields):
    questions, annotations = vqa_documents(split, **fields)
    if not split.startswith("test"):
        write(folder / f"{prefix}{scenes}_{split}_annotations.json", json.dumps(annotations))
    return write(folder / f"{prefix}{task}_{scenes}_{split}_questions.json", json.dumps(questions))
