import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.serving.servers import PATIENCE, SlowModel, picture, serving, wait_until
from vqakit import VqaError
from vqakit.answering import Candidate
from vqakit.answering.across_images import AcrossSeen
from vqakit.serving import limits
from vqakit.serving.batcher import Batcher
from vqakit.serving.upload import Upload


@pytest.fixture
def model():
    model = SlowModel()
    yield model
    model.free.set()


def while_busy(model, *clients):
    """Each client, a function of the batcher, starts in turn before the model is freed."""
    batcher = Batcher(model)

    async def run():
        tasks = []
        for client in clients:
            tasks.append(asyncio.create_task(client(batcher)))
            await asyncio.to_thread(wait_until, lambda: len(batcher._waiting) == len(tasks))
        model.free.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(run())


def asking(*questions, colour="red", width=40, **options):
    """A client that sends its questions one after another."""

    async def client(batcher):
        upload = Upload(picture(colour, width))
        replies = [await batcher.ask(upload, [text], **options) for text in questions]
        return [[each.text for each in reply.answers[0].ranked] for reply in replies]

    return client


def send(client, request, *, cut=0):
    """Gives the open connection, without waiting for a reply."""
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    whole = f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + request.read()
    connection = socket.create_connection((client.base_url.host, client.base_url.port), PATIENCE)
    connection.sendall(whole[: len(whole) - cut])
    return connection


def request_for(client, question):
    fields = {"files": {"image": picture()}, "data": {"question": question}}
    return client.build_request("POST", "/v1/ask", **fields)


def test_questions_on_one_picture_go_together_if_their_options_agree(model):
    answers = while_busy(
        model, asking("Say a"), asking("Hm?", colour="blue"), asking("Say b"), asking("C?", top_k=2)
    )
    assert answers == [[["a"]], [["blue"]], [["b"]], [["red", "grey"]]]
    assert model.batches == [["Say a", "Say b"], ["C?"], ["Hm?"]]
    assert model.seen == ["red", "blue"]


def test_a_model_that_can_mix_pictures_gets_them_together():
    class Mixing(SlowModel, AcrossSeen):
        def _best_answers_across(self, pictures, asked, count):
            self.batches.append(asked)
            return [[Candidate(pictures[number].encoding, 0)] for number, _ in asked]

    model = Mixing()
    model.free.set()
    model.see(picture("blue"))
    model.free.clear()
    clients = [asking("A?"), asking("B?", colour="blue"), asking("C?", choices=["red", "blue"])]
    assert while_busy(model, *clients) == [[["red"]], [["blue"]], [["red"]]]
    assert model.batches == [[(0, "A?"), (1, "B?")]]


def test_a_refused_question_costs_its_neighbours_nothing(model):
    first, refused, last = while_busy(model, asking("Say a"), asking("Refuse"), asking("Say b"))
    assert (first, type(refused), last) == ([["a"]], VqaError, [["b"]])


def test_more_clients_than_cached_pictures_do_not_thrash_the_cache(model):
    model.cached_images = limits.CACHED_IMAGES
    model.before_seeing = lambda _: time.sleep(0.02)
    clients = [asking("A?", "B?", "C?", width=width) for width in range(1, 41)]
    assert while_busy(model, *clients) == [[["red"]] * 3] * 40
    assert len(model.seen) < 80  # in order of arrival it would be 120


def test_a_full_queue_says_when_to_retry_and_health_still_answers(model):
    with serving(model, queue=1) as client, ThreadPoolExecutor() as pool:
        accepted = pool.submit(client.answers)
        assert model.busy.wait(PATIENCE)
        refused = client.ask()
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert client.get("/health").json() == {"status": "ok"}
        model.free.set()
        assert accepted.result() == ["red"]
        wait_until(lambda: client.ask().status_code == 200)


def test_bad_input_does_not_wait_for_a_busy_model(model):
    with serving(model) as client, send(client, request_for(client, "Colour?")):
        assert model.busy.wait(PATIENCE)
        assert client.ask(image=b"no picture").status_code == 422
        assert client.ask(" ").status_code == 422


def test_the_queue_is_also_full_when_it_holds_too_many_bytes(model, monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUEUED_BYTES", 600)
    with serving(model) as client, send(client, request_for(client, "Colour?")):
        assert model.busy.wait(PATIENCE)
        assert client.ask().status_code == 503


def test_a_client_that_leaves_frees_its_place_and_is_not_answered(model):
    with serving(model, queue=1) as client:
        with send(client, request_for(client, "Gone?")):
            assert model.busy.wait(PATIENCE)
        wait_until(lambda: client.ask(" ").status_code == 422)
        model.free.set()
        wait_until(lambda: client.ask("Here?").status_code == 200)
    assert model.batches == [["Here?"]]


def test_a_stalled_upload_is_given_up(model, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SILENT_SECONDS", 0.05)
    with serving(model) as client, send(client, request_for(client, "Hm?"), cut=9) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
