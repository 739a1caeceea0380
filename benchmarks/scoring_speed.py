"""Scoring beside the usual ways to score. Both sides must arrive at the same figures.

python -m benchmarks.scoring_speed wups DAQUAR PREDICTIONS.txt    # needs Debian's wordnet-base
python -m benchmarks.scoring_speed vqa
"""

import argparse
import json
import math
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.generated_vqa import ANNOTATIONS_FILE, QUESTIONS_FILE, RESULTS_FILE
from benchmarks.processes import VQA, calling, median_run, run

THRESHOLDS = (0.9, 0.0)


def _answer_pairs(daquar, predictions):
    truths = Path(daquar, "qa.894.raw.test.format_triple").read_text().splitlines()[1::3]
    return list(zip(truths, Path(predictions).read_text().splitlines(), strict=True))


def our_wups(daquar, predictions):
    pairs, start = _answer_pairs(daquar, predictions), time.perf_counter()
    from vqakit.metrics import wups

    scores = [fmean(wups(*pair, threshold) for pair in pairs) for threshold in THRESHOLDS]
    return time.perf_counter() - start, scores


def peer_wups(daquar, predictions):
    pairs, start = _answer_pairs(daquar, predictions), time.perf_counter()
    from benchmarks.scoring_peers import nltk_wordnet, nltk_wups

    wordnet = nltk_wordnet()
    scores = [fmean(nltk_wups(wordnet, *pair, limit) for pair in pairs) for limit in THRESHOLDS]
    return time.perf_counter() - start, scores


def peer_vqa(folder):
    """Overall and by type, as the official script gives it."""
    from benchmarks.scoring_peers import plain_vqa_accuracy

    questions, annotations, results = (
        json.loads(Path(folder, name).read_text())
        for name in (QUESTIONS_FILE, ANNOTATIONS_FILE, RESULTS_FILE)
    )
    truths = {entry["question_id"]: entry for entry in annotations["annotations"]}
    predictions = {entry["question_id"]: entry["answer"] for entry in results}
    scores = defaultdict(list)
    for question in questions["questions"]:
        truth = truths[question["question_id"]]
        answers = [entry["answer"] for entry in truth["answers"]]
        score = plain_vqa_accuracy(answers, predictions[question["question_id"]])
        for group in ("overall", truth["answer_type"], truth["question_type"]):
            scores[group].append(score)
    return {group: round(100 * fmean(found), 2) for group, found in scores.items()}


def compare_wups(daquar, predictions):
    def inside(function):
        return json.loads(run(*calling("scoring_speed", function, daquar, predictions)).output)

    seconds, scores = sorted(inside("our_wups") for _ in range(5))[2]
    whole = median_run(5, *VQA, "score", daquar, predictions, "--split", "test")
    print(f"WUPS 0.9 and 0.0, loading included: {seconds:.3f} s")
    print(f"vqa score, whole process: {whole.seconds:.2f} s, {whole.peak_bytes / 1e6:.0f} MB")
    peer_seconds, peer_scores = inside("peer_wups")
    assert all(map(math.isclose, scores, peer_scores, strict=True)), (scores, peer_scores)
    print(f"NLTK: {peer_seconds:.1f} s, {peer_seconds / seconds:.0f} times as long")


def compare_vqa():
    with TemporaryDirectory() as folder:
        run(*calling("generated_vqa", "write_vqa", folder))
        ours = median_run(3, *VQA, "score", folder, Path(folder, RESULTS_FILE), "--json")
        peer = median_run(3, *calling("scoring_speed", "peer_vqa", folder))
    summary = json.loads(ours.output)
    groups = {"overall": summary} | summary["by_answer_type"] | summary["by_question_type"]
    assert {name: one["vqa_accuracy"] for name, one in groups.items()} == json.loads(peer.output)
    for name, found in (("vqa score", ours), ("Plain loop", peer)):
        print(f"{name}: {found.seconds:.2f} s, {found.peak_bytes / 1e6:.0f} MB")
    print(f"{summary['count']:,} questions, {peer.seconds / ours.seconds:.1f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    wups = commands.add_parser("wups")
    wups.add_argument("daquar", help="the folder with qa.894.raw.test.format_triple")
    wups.add_argument("predictions", help="an answer to each test question, a line each")
    wups.set_defaults(compare=compare_wups)
    commands.add_parser("vqa").set_defaults(compare=compare_vqa)
    arguments = vars(parser.parse_args())
    arguments.pop("compare")(**arguments)
