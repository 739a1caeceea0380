"""Two cores against one: answering on Ray, and training under torchrun.

python -m benchmarks.scale_speed ray DAQUAR
python -m benchmarks.scale_speed train DAQUAR
"""

import argparse
import csv
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.processes import VQA, run

TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "-m", "vqakit")


def on(cores):
    return "env", f"OMP_NUM_THREADS={cores}"


def write_table(path, daquar, photos):
    """The first question about each of the first training images."""
    from vqakit import read_dataset

    dataset, questions = read_dataset(daquar, split="train"), {}
    for example in dataset:
        questions.setdefault(dataset.image(example.image_name).resolve(), example.question)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("image", "question"), *list(questions.items())[:photos]])


def watch(command, journal):
    """When each chunk of answers arrived with the count so far, and when the command ended."""
    start, arrivals = time.perf_counter(), [(0, 0)]
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            time.sleep(0.05)
            with suppress(FileNotFoundError):
                if (count := journal.read_bytes().count(b"\n")) > arrivals[-1][1]:
                    arrivals.append((time.perf_counter() - start, count))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return arrivals[1:], time.perf_counter() - start


def compare_ray(scratch, daquar, photos):
    write_table(table := scratch / "photos.csv", daquar, photos)
    predict = *VQA, "predict", table, "--out", (out := scratch / "answers.csv")
    outputs, rates = set(), []
    for workers in (1, 2):
        arrivals, whole = watch([*on(workers), *predict, "--ray"], scratch / "answers.csv.resume")
        outputs.add(out.read_bytes())
        # Each worker's clock starts when it has loaded the model and delivered its first chunk.
        warm, (end, last) = arrivals[:workers], arrivals[-1]
        rates.append((last - warm[-1][1]) / (end - fmean(seconds for seconds, _ in warm)))
        print(f"With {workers}: {rates[-1]:.2f} photos a second, {whole:.1f} s in all", flush=True)
    print(f"Two workers are {rates[1] / rates[0]:.2f} times as fast as one.")
    print("The files are", "the same." if len(outputs) == 1 else "not the same.")


def compare_training(scratch, daquar, preset, epochs, seeds):
    for seed in seeds:
        for title, command in [("One process", VQA), ("Two processes", TORCHRUN)]:
            out = scratch / f"{title} {seed}"
            sets = [f"--set={key}={n}" for key, n in {"epochs": epochs, "seed": seed}.items()]
            run(*on(1), *command, "train", preset, daquar, "--out", out, *sets)
            curves = list(map(json.loads, (out / "curves.jsonl").read_text().splitlines()))
            each = sum(epoch["seconds"] for epoch in curves) / len(curves)
            test = json.loads(run(*VQA, "eval", daquar, "--model", out, "--json").output)
            print(f"{title}, seed {seed}: {each:.2f} s an epoch, {test['accuracy']:.2f}% on test")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    ray = commands.add_parser("ray")
    ray.add_argument("--photos", type=int, default=110)
    ray.set_defaults(compare=compare_ray)
    training = commands.add_parser("train")
    training.add_argument("--preset", default="blind-lstm")
    training.add_argument("--epochs", type=int, default=10)
    training.add_argument("--seeds", type=int, nargs="+", default=[0])
    training.set_defaults(compare=compare_training)
    for command in (ray, training):
        command.add_argument("daquar", help="the folder with the questions and pictures")
    arguments = vars(parser.parse_args())
    with TemporaryDirectory() as scratch:
        arguments.pop("compare")(Path(scratch), **arguments)
