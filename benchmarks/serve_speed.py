"""Time `vqa serve` on loopback, and try it with thousands of mixed requests.

python -m benchmarks.serve_speed DAQUAR_FOLDER [overhead] [clients] [mixed]
"""

import argparse
import base64
import itertools
import random
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx2
import psutil

import vqakit
from benchmarks.photos import photos
from benchmarks.processes import VQA
from benchmarks.timing import seconds_after_rest

CLIENTS, QUESTIONS = 16, 5
OURS = (*VQA, "serve", "--port", "0", "--device", "cpu")
PEER = (sys.executable, "-m", "benchmarks.serve_peer")


@contextmanager
def server(command):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if line.startswith("Serving")).split()[2]
            limits = httpx2.Limits(max_keepalive_connections=CLIENTS)
            with httpx2.Client(base_url=url, timeout=600, limits=limits, trust_env=False) as client:
                yield client, psutil.Process(process.pid)
        finally:
            process.terminate()
            sys.stderr.write(process.stderr.read())


def ask(client, image, questions, **fields):
    return client.post("/v1/ask", files={"image": image}, data={"question": questions, **fields})


def overhead(asked, size):
    model, times = vqakit.load(device="cpu"), defaultdict(list)
    with server(OURS) as (client, _):
        ways = [
            ("Python", model.ask),
            ("HTTP", lambda *what: ask(client, *what).raise_for_status()),
        ]
        for image, questions in asked[: 20 + round(60 * size)]:
            ways.reverse()
            for work, question in zip(("New photo", "Another question"), questions, strict=False):
                for way, function in ways:
                    times[work, way].append(1000 * seconds_after_rest(function, image, question))
    for work in ("New photo", "Another question"):
        python, http = times[work, "Python"][20:], times[work, "HTTP"][20:]  # after warming up
        more = median(slow - quick for quick, slow in zip(python, http, strict=True))
        print(f"{work}: Python {median(python):.1f} ms, HTTP {median(http):.1f} ms, {more:+.1f} ms")


def clients(asked, size):
    fresh = iter(asked)

    def rate(client, count, together):
        def session(photo):
            for questions in itertools.batched(photo[1], together, strict=True):
                ask(client, photo[0], questions).raise_for_status()

        with ThreadPoolExecutor(CLIENTS) as pool:
            taken = list(itertools.islice(fresh, count))
            return count * QUESTIONS / seconds_after_rest(lambda: list(pool.map(session, taken)))

    rates = defaultdict(list)
    with server(OURS) as (ours, _), server(PEER) as (peer, _):
        rate(ours, CLIENTS, QUESTIONS)
        ask(peer, asked[0][0], "What is this?").raise_for_status()
        count = round(32 * size)
        for _ in range(3):
            rates["vqakit, five questions in a request"].append(rate(ours, count, QUESTIONS))
            # It answers one question at a time, so its rate is the same with more photos.
            rates["transformers"].append(rate(peer, max(1, round(2 * size)), QUESTIONS))
            rates["vqakit, a request for each question"].append(rate(ours, count, 1))
    for who, each in rates.items():
        ratio = median(each) / median(rates["transformers"])
        rounds = ", ".join(f"{value:.3g}" for value in each)
        print(f"{who}: {median(each):.3g} questions/s ({rounds}), {ratio:.1f}x")


def chat(client, url, question, **fields):
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
    body = {"messages": [{"role": "user", "content": parts}], **fields}
    return client.post("/v1/chat/completions", json=body)


def mixed(asked, size):
    """Each reply is compared with the Python call's answer to that question alone."""
    model, asked = vqakit.load(device="cpu"), asked[: max(2, round(32 * size))]
    wishes = [({}, {}), ({"choice": ["table", "2"]}, {"choices": ["table", "2"]})]
    expected = {
        (number, question, wish): model.ask(image, question, **wishes[wish][1])
        for number, (image, questions) in enumerate(asked)
        for question in questions
        for wish in range(len(wishes))
    }

    def good_request(client, chance, number, question):
        image, kind = asked[number][0], chance.choice(["ask", "ask", "choices", "chat"])
        wish = int(kind == "choices")
        if kind == "chat":
            reply = chat(client, f"data:;base64,{base64.b64encode(image).decode()}", question)
        else:
            reply = ask(client, image, question, **wishes[wish][0])
        wanted = [expected[number, question, wish].to_dict()]
        return reply.status_code == 200 and reply.json()["answers"] == wanted

    def bad_request(client, chance, number, question):
        image = asked[number][0]
        status, send = chance.choice([
            (422, lambda: ask(client, image[: len(image) // 2], question)),
            (422, lambda: ask(client, chance.randbytes(1000), question)),
            (422, lambda: ask(client, image, "?" * 501)),
            (422, lambda: ask(client, image, question, top_k=0)),
            (404, lambda: ask(client, image, question, model="absent")),
            (400, lambda: chat(client, "photo.png", question)),
            (413, lambda: ask(client, bytes(33 << 20), question)),
        ])  # fmt: skip
        return send().status_code == status

    def session(seed):
        chance, number, outcomes = random.Random(seed), seed % len(asked), Counter()
        for step in range(50):
            request = bad_request if step % 10 == 9 else good_request
            try:
                right = request(client, chance, number, chance.choice(asked[number][1]))
                outcomes["right" if right else "wrong"] += 1
            except httpx2.TransportError:
                outcomes["lost"] += 1
        return outcomes

    total, sessions = Counter(), round(100 * size)
    with server(OURS) as (client, process), ThreadPoolExecutor(CLIENTS) as pool:
        for done, outcomes in enumerate(pool.map(session, range(sessions)), 1):
            total += outcomes
            if done % 20 == 0 or done == sessions:
                memory = process.memory_info().rss >> 20
                print(f"{total.total():,} requests: {dict(total)}, {memory:,} MB", flush=True)


def main():
    rows = {row.__name__: row for row in (overhead, clients, mixed)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("daquar", type=Path)
    parser.add_argument("rows", nargs="*", choices=list(rows))
    parser.add_argument("--size", type=float, default=1.0, help="a share of the full work")
    arguments = parser.parse_args()
    asked = [
        (path.read_bytes(), questions[:QUESTIONS])
        for path, examples in photos(arguments.daquar, "test")
        if len(questions := list(dict.fromkeys(each.question for each in examples))) >= QUESTIONS
    ]
    for name in arguments.rows or rows:
        rows[name](asked, arguments.size)


if __name__ == "__main__":
    main()
