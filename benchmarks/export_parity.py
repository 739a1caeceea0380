"""Compare an export with the model that it came from, in float32, on DAQUAR's test photos.

python -m benchmarks.export_parity DAQUAR_FOLDER EXPORT_FOLDER --model blip
"""

import argparse
import importlib
import statistics
import sys
import time
from pathlib import Path

import vqakit
from benchmarks.photos import photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("daquar", type=Path)
    parser.add_argument("export")
    parser.add_argument("--model", default="blip")
    parser.add_argument("--photos", type=int, default=12)
    given = parser.parse_args()
    sys.path.insert(0, given.export)
    exported = importlib.import_module("vqa_runtime").load(given.export)
    original = vqakit.load(given.model, "cpu", "full")

    pairs, first, further = [], [], []
    for photo, examples in photos(given.daquar, "test")[: given.photos]:
        questions = [example.question for example in examples]
        for number, expected in enumerate(original.ask(photo, questions)):
            start = time.perf_counter()
            pairs.append((exported.ask(photo, expected.question), expected))
            (further if number else first).append(1000 * (time.perf_counter() - start))
    same = [(found, expected) for found, expected in pairs if found.text == expected.text]
    gap = max(abs(found.confidence - expected.confidence) for found, expected in same)
    print(f"Same answer: {len(same)} of {len(pairs)}; confidences differ by at most {gap:.1e}")
    print(f"New photo: {statistics.median(first):.0f} ms")
    print(f"Another question: {statistics.median(further):.1f} ms")


if __name__ == "__main__":
    main()
