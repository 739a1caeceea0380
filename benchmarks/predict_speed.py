"""Answering in bulk: beside a transformers loop, and as the rows grow.

python -m benchmarks.predict_speed eval DAQUAR
python -m benchmarks.predict_speed scaling
"""

import argparse
import csv
import json
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import VQA, calling, run

QUESTIONS_PER_IMAGE = 10


def peer_seconds_per_question(daquar, sample):
    """Without loading or warming up, both of which count against `vqa eval`."""
    from benchmarks.blip_peers import Transformers
    from vqakit import read_dataset

    dataset, peer = read_dataset(daquar, split="test"), Transformers()
    first, *timed = random.Random(0).sample(dataset.examples, int(sample) + 1)
    peer.ask(dataset.image(first.image_name), first.question)
    start = time.perf_counter()
    for example in timed:
        peer.ask(dataset.image(example.image_name), example.question)
    return (time.perf_counter() - start) / len(timed)


def compare_eval(daquar, sample, limit):
    command = [*VQA, "eval", daquar, "--split", "test", "--json"]
    run(*command, "--limit", 1)  # downloads the weights and builds the engine, if need be
    ours = run(*command, *(["--limit", limit] if limit else []))
    summary = json.loads(ours.output)
    count = summary["count"]
    print(f"vqa eval: {count:,} questions in {ours.seconds:.1f} s, {ours.peak_bytes / 1e6:.0f} MB")
    for metric, (low, high) in summary["intervals"].items():
        print(f"  {metric}: {summary[metric]:.2f} ({low:.2f} to {high:.2f})")
    peer = run(*calling("predict_speed", "peer_seconds_per_question", daquar, sample))
    each = json.loads(peer.output)
    print(f"transformers: {1000 * each:.0f} ms a question on {sample}, so {each * count:.0f} s")
    print(f"{each * count / ours.seconds:.1f} times as fast")


def write_table(folder, rows):
    """Shuffled, the worst case: most answers must wait for an earlier row."""
    from PIL import Image

    images = int(rows) // QUESTIONS_PER_IMAGE
    Path(folder, "images").mkdir()
    for number in range(images):
        Image.new("RGB", (32, 32), number).save(Path(folder, "images", f"photo_{number:06}.png"))
    with Path(folder, "data.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "question", "answer", "site"])
        for row in random.Random(0).sample(range(int(rows)), int(rows)):
            question = f"What is the colour of thing number {row} in this picture?"
            table.writerow([f"photo_{row % images:06}.png", question, "red", f"Depot {row % 50}"])


def predict_with_an_instant_model(folder):
    """A real model's time would hide the pipeline's, and its memory is the same for any size."""
    from vqakit import Model, predict
    from vqakit.answering import Candidate

    class Instant(Model):
        _score_choices = _heat_maps = None

        def _encode(self, picture):
            return str(picture.getpixel((0, 0)))

        def _best_answers(self, colour, questions, count):
            return [[Candidate(colour, -0.5)] for _ in questions]

    start = time.perf_counter()
    predict(Path(folder, "data.csv"), Path(folder, "out.csv"), model=Instant("instant"))
    return time.perf_counter() - start


def compare_sizes(rows):
    found = []
    for count in (rows, 10 * rows):
        with TemporaryDirectory() as folder:
            run(*calling("predict_speed", "write_table", folder, count))
            one = run(*calling("predict_speed", "predict_with_an_instant_model", folder))
        found.append((seconds := json.loads(one.output), one.peak_bytes))
        print(f"{count:,} rows: {seconds:.2f} s, {one.peak_bytes / 1e6:.0f} MB")
    (short, small), (long, large) = found
    print(f"{long / short:.1f} times the time, {(large - small) / (9 * rows):.0f} bytes more a row")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    evaluation = commands.add_parser("eval")
    evaluation.add_argument("daquar", help="the folder with the questions and pictures")
    evaluation.add_argument("--sample", type=int, default=20, help="questions for transformers")
    evaluation.add_argument("--limit", type=int, help="questions for vqa eval (default: all)")
    evaluation.set_defaults(compare=compare_eval)
    scaling = commands.add_parser("scaling")
    scaling.add_argument("--rows", type=int, default=20_000, help="the smaller table's")
    scaling.set_defaults(compare=compare_sizes)
    arguments = vars(parser.parse_args())
    arguments.pop("compare")(**arguments)
