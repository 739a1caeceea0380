"""Timing calls in this process, and printing them beside their peers'."""

import time
from statistics import median


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def seconds_after_rest(function, *arguments):
    time.sleep(0.05)  # lets the last contender's threads stop spinning
    return seconds(function, *arguments)


def print_table(results, ours, peers, form):
    """`results[work][who]` is a list of measurements, whose median is printed in `form`."""
    print(f"| Work | Runs | {ours} | {' | '.join(peers)} |\n|---|---|---|{'---|' * len(peers)}")
    for work, runs in results.items():
        own = median(runs[ours])
        cells = [
            f"{median(runs[who]):{form}} ({median(runs[who]) / own:.3g}x)" if who in runs else ""
            for who in peers
        ]
        print(f"| {work} | {len(runs[ours])} | {own:{form}} | {' | '.join(cells)} |")
