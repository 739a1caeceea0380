"""Time each feature through Python, the command line and HTTP. Every call gets a new picture.

python -m benchmarks.features VQA_FOLDER [--model FOLDER]...
"""

import argparse
import itertools
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from PIL import Image

import vqakit
from benchmarks.photos import photos
from benchmarks.processes import VQA, run
from benchmarks.serve_speed import OURS, ask, server
from benchmarks.timing import seconds_after_rest
from vqakit.serving.limits import MAX_QUESTIONS

REPEATS = 5


class Work(NamedTuple):
    title: str
    questions: int = 1
    size: tuple[int, int] | None = None
    top_k: int = 1
    choices: int = 0
    heat_map: bool = False
    model: str = "blip"


WORK = [
    Work("A photo, one question"),
    Work("A thumbnail, 64 pixels wide", size=(64, 48)),
    Work("A 50-megapixel JPEG", size=(8160, 6120)),
    Work("200 questions", questions=200),
    Work("Top 5", top_k=5),
    Work("2 choices", choices=2),
    Work("1,000 choices", choices=1000),
    Work("A heat map", heat_map=True),
]


def in_python(model, work, picture, questions, choices):
    if work.heat_map:
        model.explain(picture, questions[0], top_k=work.top_k)
    else:
        model.ask(picture, questions, top_k=work.top_k, choices=choices or None)


def over_http(client, work, picture, questions, choices):
    fields = {"top_k": work.top_k, "choice": choices, "explain": work.heat_map}
    for some in itertools.batched(questions, MAX_QUESTIONS, strict=False):
        reply = ask(client, picture.read_bytes(), some, model=Path(work.model).name, **fields)
        reply.raise_for_status()


def by_command(work, picture, questions, choices):
    options = ["--model", work.model, "--top-k", work.top_k, *(f"--choice={c}" for c in choices)]
    if work.heat_map:
        options += ["--explain", picture.with_suffix(".png")]
    return run(*VQA, "ask", picture, *questions, *options).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("vqa", type=Path)
    parser.add_argument("--model", action="append", default=[], help="a taught or classic folder")
    parser.add_argument("--pictures", type=Path, help="DAQUAR, or other data, for those models")
    parser.add_argument("--only", nargs="+", default=[""], help="a word of each row to time")
    arguments = parser.parse_args()
    everyday = photos(arguments.vqa, "val")
    answers = Counter(
        a for _, examples in everyday for e in examples for a in e.answers if a.strip()
    )
    everything = [*WORK, *(Work(Path(folder).name, model=folder) for folder in arguments.model)]
    domain = photos(arguments.pictures, "test") if arguments.pictures else everyday

    print("| Work | Python | HTTP | Command |\n|---|---|---|---|")
    served = [*OURS, "--model=blip", *(f"--model={folder}" for folder in arguments.model)]
    with server(served) as (client, _), TemporaryDirectory() as scratch:
        models = {name: vqakit.load(name, device="cpu") for name in {"blip", *arguments.model}}
        for number, work in enumerate(everything):
            if not any(word in work.title for word in arguments.only):
                continue
            source = (everyday if work.model == "blip" else domain)[number * (REPEATS + 1) :]
            choices = [text for text, _ in answers.most_common(work.choices)]
            python, http = [], []
            for place in range(REPEATS + 1):
                picture = Path(scratch, "picture.jpg")
                opened = Image.open(source[place][0]).convert("RGB")
                opened.resize(work.size or opened.size).save(picture, quality=92)
                distinct = dict.fromkeys(e.question for _, some in source[place:] for e in some)
                given = work, picture, list(distinct)[: work.questions], choices
                python.append(seconds_after_rest(in_python, models[work.model], *given))
                http.append(seconds_after_rest(over_http, client, *given))
            times = [f"{1000 * median(each[1:]):,.0f} ms" for each in (python, http)]
            command = min(by_command(*given) for _ in range(2))
            print(f"| {work.title} | {' | '.join(times)} | {command:.1f} s |", flush=True)
    print(f"| `--help` | | | {min(run(*VQA, '--help').seconds for _ in range(3)):.2f} s |")


if __name__ == "__main__":
    main()
