"""Compare the answers of the default engine, and of the peers, with those of float32.

python -m benchmarks.blip_accuracy DAQUAR_FOLDER VQA_FOLDER

Answers are kept in the cache folder, so a second run answers only with what has changed.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import vqakit
from benchmarks.photos import calibration_questions, photos
from benchmarks.unusual_pictures import drawings, real_scans
from vqakit.images import ImageSource
from vqakit.metrics import question_scores, spell_answer
from vqakit.progress import progress
from vqakit.storage import cache_folder, content_key

#: The peers are slow, so they answer about one in this many of the photos.
PEER_SHARE = 10
CONTENDERS = ("full", "auto", "transformers", "nncf")

type AskAll = Callable[[ImageSource, list[str]], list[str]]


@dataclass
class Trial:
    name: str
    asked: list[tuple[ImageSource, list[str]]]
    truths: list[tuple[str, ...]] | None = None
    convention: str = "vqa"


def photo_trial(name: str, folder: Path, split: str, convention: str) -> Trial:
    found = photos(folder, split)
    asked = [(path, [example.question for example in examples]) for path, examples in found]
    truths = [example.answers for _, examples in found for example in examples]
    return Trial(name, asked, truths, convention)


def contender(who: str, daquar: Path) -> tuple[str, AskAll]:
    """What its answers depend on, and a function that gives them."""
    if who in {"full", "auto"}:
        model = vqakit.load(device="cpu", precision=who)
        return model.fingerprint, lambda *asked: [answer.text for answer in model.ask(*asked)]
    from benchmarks.blip_peers import OpenVinoNncf, Transformers

    peer = OpenVinoNncf(calibration_questions(daquar)) if who == "nncf" else Transformers()
    return who, peer.ask_all


def answers(trial: Trial, photo_count: int, fingerprint: str, ask_all: AskAll) -> list[str]:
    asked = trial.asked[:photo_count]
    key = content_key(repr([fingerprint, [questions for _, questions in trial.asked]]).encode())
    kept = cache_folder("benchmarks") / f"{key[:16]}.jsonl"
    kept.touch()
    found = list(map(json.loads, kept.read_text().splitlines()))[:photo_count]
    with progress(trial.name, len(asked), len(found)) as advance, kept.open("a") as file:
        for picture, questions in asked[len(found) :]:
            found.append(ask_all(picture, questions))
            print(json.dumps(found[-1]), file=file, flush=True)
            advance(1)
    return [answer for each in found for answer in each]


def print_row(trial: Trial, who: str, given: list[str], exact: list[str]) -> None:
    # transformers puts spaces around hyphens and apostrophes.
    pairs = zip(given, exact, strict=False)
    same = np.mean([ours.replace(" ", "") == theirs.replace(" ", "") for ours, theirs in pairs])
    accuracy = ""
    if trial.truths:
        metric = "vqa_accuracy" if trial.convention == "vqa" else "accuracy"
        spelt = [spell_answer(answer, trial.convention) for answer in given]
        scores = question_scores(trial.truths[: len(given)], spelt, trial.convention)
        accuracy = f"{100 * scores[metric].mean():.2f}"
    print(f"| {trial.name} | {len(given):,} | {who} | {accuracy} | {same:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("daquar", type=Path)
    parser.add_argument("vqa", type=Path)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS[1:], default=CONTENDERS[1:])
    arguments = parser.parse_args()
    trials = [
        Trial("Scans", list(real_scans())),
        Trial("Drawings", list(drawings(40, seed=3))),
        photo_trial("DAQUAR test", arguments.daquar, "test", "daquar"),
        photo_trial("VQA v2 validation", arguments.vqa, "val", "vqa"),
    ]
    given = {}
    for who in ("full", *arguments.only):
        fingerprint, ask_all = contender(who, arguments.daquar)
        for trial in trials:
            share = PEER_SHARE if trial.truths and who in CONTENDERS[2:] else 1
            given[trial.name, who] = answers(trial, len(trial.asked) // share, fingerprint, ask_all)

    print("| Data | Questions | Engine | Accuracy | Same answer as full |\n|---|---|---|---|---|")
    for trial in trials:
        found = {who: texts for (name, who), texts in given.items() if name == trial.name}
        for count in sorted({len(texts) for texts in found.values()}, reverse=True):
            for who, texts in found.items():
                if len(texts) >= count:
                    print_row(trial, who, texts[:count], found["full"])


if __name__ == "__main__":
    main()
