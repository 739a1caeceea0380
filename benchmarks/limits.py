"""Try each stated limit, and each command at ten times the usual size, under caps (Linux).

python -m benchmarks.limits [pictures] [asking] [sizes]
"""

import csv
import logging
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tifffile
from imagecodecs import png_encode
from PIL import Image

import vqakit
from vqakit.answering import limits
from vqakit.images import MAX_FILE_BYTES, read_image
from vqakit.models.blip.reading import pixels_of
from vqakit.report.heat_map import MAX_QUESTIONS

MEMORY_CAP, SECONDS_CAP = 4 << 30, 120
PHOTO = Path(__file__).parent.parent / "examples" / "cat.jpg"
DAQUAR_TEST = 5673, 653  # questions and pictures


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def capped(work):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
    try:
        work()
        outcome = "done"
    except vqakit.VqaError as error:
        outcome = f"refused: {str(error)[-70:]}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return f"{time.process_time():.1f} | {peak:,} | {outcome}"


def report(name, function, *arguments, **options):
    try:
        row = apart(capped, partial(function, *arguments, **options))
    except Exception as error:
        row = f"| | FAILED: {error!r}"
    print(f"| {name} | {row} |", flush=True)


def write_picture(path, width, height, channels, dtype):
    pixels = np.zeros((height, width, channels), dtype)
    pixels[0, 0] = 100
    match path.suffix:
        case ".tif":
            tifffile.imwrite(path, pixels, photometric="rgb", compression="zstd")
        case ".png" if dtype != "uint8":
            path.write_bytes(png_encode(pixels, level=1, filter=8))
        case _:
            Image.fromarray(pixels).save(path, compress_level=1)


def look_at(path):
    pixels_of(read_image(path, side=384), 384)


def pictures(folder):
    for suffix, *form in [
        ("jpg", 12_000, 10_000, 3, "uint8"),
        ("jpg", 12_000, 10_001, 3, "uint8"),
        ("png", 12_000, 10_000, 4, "uint8"),
        ("png", 12_000, 10_000, 3, "uint16"),
        ("tif", 12_000, 10_000, 3, "float32"),
        ("png", 1_000_000, 120, 3, "uint8"),
        ("png", 120, 1_000_000, 3, "uint8"),
        ("png", 1_000_001, 1, 3, "uint8"),
    ]:
        apart(write_picture, path := folder / f"large.{suffix}", *form)
        report(f"{suffix}, {form[0]:,} x {form[1]:,} x {form[2]} {form[3]}", look_at, path)
    for size in (MAX_FILE_BYTES, MAX_FILE_BYTES + 1):
        os.truncate(PHOTO.copy(path), size)
        report(f"A file of {size:,} bytes", look_at, path)
    report("An endless file", look_at, "/dev/zero")


def ask(questions, **options):
    vqakit.load(device="cpu").ask(PHOTO, questions, **options)


def explain(questions, out):
    vqakit.explain(vqakit.load(device="cpu"), PHOTO, questions, out)


def asking(folder):
    many = [f"Are there {number} cats?" for number in range(200)]
    longest = [f"{number:02}".ljust(limits.MAX_QUESTION_CHARACTERS, "?") for number in range(16)]
    names = [f"{number}" for number in range(limits.MAX_CHOICES)]
    long_names = [name.ljust(limits.MAX_CHOICE_CHARACTERS, "!") for name in names[:20]]
    report("200 questions", ask, many)
    report("16 of the longest questions", ask, longest)
    report("A question of 100 MB", ask, "?" * 10**8)
    report("The largest top-k, 4 questions", ask, many[:4], top_k=limits.MAX_TOP_K)
    report("The most choices", ask, many[0], choices=names)
    report("One choice more", ask, many[0], choices=[*names, "more"])
    report("20 of the longest choices", ask, many[0], choices=long_names)
    report("The largest heat-map figure", explain, many[:MAX_QUESTIONS], folder / "heat.png")


def write_data(folder, questions, images):
    chance = random.Random(0)
    (folder / "images").mkdir(parents=True)
    for number in range(images):
        Image.frombytes("RGB", (8, 8), chance.randbytes(192)).save(folder / f"images/{number}.png")
    with (folder / "data.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("image", "question", "answer")]
            + [
                (f"{n % images}.png", f"What is by the thing{chance.randrange(900)}?", n % 500)
                for n in range(questions)
            ]
        )


def command(*words):
    from vqakit.cli import main

    with Path(os.devnull).open("w") as sys.stdout, Path(os.devnull).open("w") as sys.stderr:
        try:
            main(list(map(str, words)))
        except SystemExit as stop:
            assert not stop.code


def sizes(root):
    os.environ["VQAKIT_CACHE"] = str(root / "cache")
    tiny = ["backbone=pixels", "image_side=8", "hidden_size=16", "embedding_size=16", "epochs=1"]
    settings = [f"--set={each}" for each in tiny]
    for times in (1, 10):
        write_data(folder := root / str(times), *(times * count for count in DAQUAR_TEST))
        data, model, out = folder / "data.csv", folder / "model", folder / "out.csv"
        for name, words in {
            "data stats": ["data", "stats", data],
            "train": ["train", "bow-cnn", data, "--out", model, *settings],
            "predict": ["predict", data, "--model", model, "--out", out],
            "predict -q": [
                "predict",
                folder / "images",
                "-q",
                "What?",
                "--model",
                model,
                "--out",
                folder / "q.csv",
            ],
            "score --report": ["score", data, out, "--report", folder / "report.html"],
        }.items():
            report(f"vqa {name}, {times} x DAQUAR's test split", command, *words)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    print("| Case | CPU seconds | Peak MB | Outcome |\n|---|---|---|---|")
    for part in sys.argv[1:] or ["pictures", "asking", "sizes"]:
        with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ):
            {"pictures": pictures, "asking": asking, "sizes": sizes}[part](Path(scratch))
