"""Teach a data set's training split, and score the result on its test split.

python -m benchmarks.teach_results run DATA OUT [--effort deep] [--limit N] [--general VQA]
python -m benchmarks.teach_results rows DAQUAR
python -m benchmarks.teach_results answering DAQUAR TAUGHT...
python -m benchmarks.teach_results peer DAQUAR
"""

import argparse
import json
import random
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import vqakit
from benchmarks import timing
from benchmarks.photos import photos
from benchmarks.processes import VQA, run


def teach_and_score(arguments):
    """For the time of a first run, point VQAKIT_CACHE at a cache that holds only the engine."""
    limit = ["--limit", arguments.limit] if arguments.limit else []
    command = ["teach", arguments.data, "--out", arguments.out, "--effort", arguments.effort]
    taught = run(*VQA, *command, *limit, "--overwrite")
    print(f"{taught.output}teach: {taught.seconds:.0f} s, {taught.peak_bytes / 1e9:.2f} GB")
    for data in filter(None, [arguments.data, arguments.general]):
        with TemporaryDirectory() as scratch:
            out = Path(scratch, "answers.jsonl")
            scored = run(*VQA, "eval", data, "--model", arguments.out, "--out", out, "--json")
            rows = list(map(json.loads, out.read_text().splitlines()))
        scores = json.loads(scored.output)
        shown = {key: value for key, value in scores.items() if isinstance(value, int | float)}
        print(f"eval {data}: {scored.seconds:.0f} s, {shown}")
        print(f"calibration error: {calibration_error(vqakit.read_dataset(data), rows):.3f}")


def calibration_error(data, rows):
    import numpy as np

    from vqakit.metrics import question_scores
    from vqakit.metrics.confidence import reliability

    truths, said = [example.answers for example in data], [row["answer"] for row in rows]
    credit, *_ = question_scores(truths, said, data.convention).values()
    return reliability(np.array([row["confidence"] for row in rows]), credit).calibration_error


def by_rows(arguments):
    """The test split is read once, and each model is scored on those cached states."""
    import numpy as np

    from vqakit.models.blip.checkpoint import find_checkpoint
    from vqakit.models.folder import WEIGHTS
    from vqakit.models.taught.stored import read_lesson
    from vqakit.training.teaching.exam import Exam, held_out_scores
    from vqakit.training.teaching.observations import Eyes, Observations, Pictures
    from vqakit.training.teaching.table import Table

    test = Table(vqakit.read_dataset(arguments.data, split="test"))
    eyes, rows = Eyes(find_checkpoint("blip"), "cpu", "auto"), np.arange(len(test))
    asked = [(n, e.question) for n, e in zip(test.images.tolist(), test.examples, strict=True)]
    seen = Observations(Pictures(test, eyes), eyes.reader, asked)
    known = seen.class_tokens(rows), seen.evidence(rows), seen.answers(rows), seen.answers(rows)
    training = vqakit.read_dataset(arguments.data, split="train")
    shuffled = random.Random(0).sample(training.examples, len(training))
    print("| Rows | Before | After | WUPS 0.9 | Calibration error |\n|---|---|---|---|---|")
    for count in arguments.rows:
        with TemporaryDirectory() as folder:
            vqakit.teach(replace(training, examples=shuffled[:count]), folder, device="cpu")
            lesson = read_lesson(Path(folder, WEIGHTS)).lesson
        held = held_out_scores(test, [Exam.of(lesson, rows, *known)], lesson.blend)
        scores = held.before["accuracy"], held.after["accuracy"], held.after["wups_0_9"]
        print("|", count, *(f"| {s:.1f}" for s in scores), f"| {held.calibration_error:.3f} |")


def answering(arguments):
    """The models take turns on each new photo."""
    models = {name: vqakit.load(name, device="cpu") for name in ["blip", *arguments.taught]}
    times = defaultdict(lambda: defaultdict(list))
    for path, examples in photos(arguments.data, "test")[:40]:
        questions = [example.question for example in examples]
        work = {"new photo": questions[0], "further question": questions[-1], "all": questions}
        for name, model in models.items():
            for title, asked in work.items():
                times[title][name].append(timing.seconds(model.ask, path, asked))
    for title, by_model in times.items():
        for name, seconds in by_model.items():
            ratio = median(a / b for a, b in zip(seconds, by_model["blip"], strict=True))
            print(f"{title}, {name}: {1000 * median(seconds):.1f} ms, {ratio:.2f} of the base's")


def peer(arguments):
    """The usual loop: the whole network in float32, AdamW, a batch of pictures and questions."""
    import torch
    from PIL import Image

    from benchmarks.blip_peers import Transformers

    stock, data = Transformers(), vqakit.read_dataset(arguments.data, split="train")
    optimizer = torch.optim.AdamW(stock.network.train().parameters(), 3e-5)
    seconds, size = [], 4
    for step in range(4):
        start, batch = time.perf_counter(), random.Random(step).sample(data.examples, size)
        pictures = [Image.open(data.image(e.image_name)).convert("RGB") for e in batch]
        options = {"padding": True, "return_tensors": "pt"}
        inputs = stock.processor(pictures, [e.question for e in batch], **options)
        labels = stock.processor(text=[e.answers[0] for e in batch], **options).input_ids
        stock.network(**inputs, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append((time.perf_counter() - start) / size)
    print(f"transformers: {mean(seconds[1:]):.2f} s a row, on {size * 3} rows after a warm-up")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands, made = parser.add_subparsers(required=True), {}
    works = {"run": teach_and_score, "rows": by_rows, "answering": answering, "peer": peer}
    for name, work in works.items():
        made[name] = commands.add_parser(name)
        made[name].add_argument("data")
        made[name].set_defaults(work=work)
    made["run"].add_argument("out")
    made["run"].add_argument("--effort", default="quick")
    made["run"].add_argument("--limit", type=int)
    made["run"].add_argument("--general", help="other data, to see what is forgotten")
    made["rows"].add_argument("--rows", type=int, nargs="+", default=[50, 200, 1000])
    made["answering"].add_argument("taught", nargs="+")
    arguments = parser.parse_args()
    arguments.work(arguments)


if __name__ == "__main__":
    main()
