"""Score BLIP and a chat model on the same questions: rooms, dots to count, signs and invoices.

python -m benchmarks.chat_accuracy DAQUAR_FOLDER
"""

import argparse
import csv
import random
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

import vqakit
from benchmarks.photos import photos
from vqakit.data import Dataset
from vqakit.models.published import CHAT_EXAMPLE

type Drawn = tuple[Image.Image, dict[str, str]]

_PLACES = "bakery library harbour pharmacy museum garage theatre station dentist florist".split()  # noqa: SIM905
_NAMES = "Alder Birch Cedar Hazel Juniper Larch Maple Rowan Spruce Willow".split()  # noqa: SIM905
_GOODS = "paper ink cable lamp folder stapler tape marker battery envelope".split()  # noqa: SIM905


def dots(chance: random.Random) -> Drawn:
    """From one to nine discs that do not touch, 512 x 512."""
    picture, count = Image.new("RGB", (512, 512), "white"), chance.randint(1, 9)
    for cell in chance.sample(range(16), count):
        centre = [128 * place + chance.randint(44, 84) for place in divmod(cell, 4)]
        ImageDraw.Draw(picture).circle(centre, 36, chance.choice(["red", "blue", "green"]))
    return picture, {"How many circles are there?": str(count)}


def sign(chance: random.Random) -> Drawn:
    """A word and a number in large type, 640 x 480."""
    word, number = chance.choice(_PLACES), str(chance.randint(11, 999))
    picture = Image.new("RGB", (640, 480), chance.choice(["skyblue", "tan", "gray"]))
    pen, left, top = ImageDraw.Draw(picture), chance.randint(20, 200), chance.randint(30, 200)
    pen.rectangle((left + 200, top, left + 220, 480), fill="dimgray")
    board = chance.choice(["navy", "darkgreen", "darkred"])
    pen.rounded_rectangle((left, top, left + 420, top + 190), 16, board, "white", 5)
    font = ImageFont.load_default(chance.randint(40, 64))
    pen.text((left + 210, top + 55), word.upper(), "white", font, "mm")
    pen.text((left + 210, top + 135), number, "white", font, "mm")
    return picture, {"What word is on the sign?": word, "What number is on the sign?": number}


def invoice(chance: random.Random) -> Drawn:
    """An A4 page at 150 dots an inch, in type of 9 to 12 points."""
    number, customer = str(chance.randint(10_000, 99_999)), chance.choice(_NAMES)
    prices = {item: chance.randint(100, 9_999) / 100 for item in chance.sample(_GOODS, 6)}
    total, item = f"{sum(prices.values()):.2f}", chance.choice(list(prices))
    rows = [("Invoice number:", number), ("Customer:", customer), ("Item", "Price")]
    rows += [*((name, f"{price:.2f}") for name, price in prices.items()), ("Total:", total)]
    page = Image.new("RGB", (1240, 1754), "whitesmoke")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(chance.randint(19, 25))
    pen.text((120, 120), "INVOICE", "black", ImageFont.load_default(56))
    for line, (label, value) in enumerate(rows):
        top = 260 + 50 * line + 60 * (line > 1)
        pen.text((120, top), label, "black", font)
        pen.text((380, top), value, "black", font)
    page = page.rotate(chance.uniform(-1, 1), Image.Resampling.BICUBIC, fillcolor="whitesmoke")
    return page.filter(ImageFilter.GaussianBlur(0.5)), {
        "What is the invoice number?": number,
        "Who is the customer?": customer,
        "What is the total?": total,
        f"What is the price of the {item}?": f"{prices[item]:.2f}",
    }


def drawn(draw: Callable[[random.Random], Drawn], count: int, folder: Path) -> Dataset:
    chance, rows = random.Random(0), [("image", "question", "answer")]
    for number in range(count):
        picture, answers = draw(chance)
        picture.save(folder / (name := f"{draw.__name__}{number}.png"))
        rows += [(name, *pair) for pair in answers.items()]
    with (table := folder / f"{draw.__name__}.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return vqakit.read_dataset(table)


def rooms(daquar: Path, count: int) -> Dataset:
    examples = [example for _, asked in photos(daquar, "test")[:count] for example in asked]
    return replace(vqakit.read_dataset(daquar, split="test"), examples=tuple(examples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("daquar", type=Path)
    parser.add_argument("--models", nargs="+", default=["blip", CHAT_EXAMPLE])
    parser.add_argument("--precision", default="auto")
    for name, count in {"rooms": 30, "dots": 30, "signs": 20, "invoices": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=count, help="how many pictures")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trials = {
            "rooms": given.rooms and rooms(given.daquar, given.rooms),
            "dots": given.dots and drawn(dots, given.dots, Path(scratch)),
            "signs": given.signs and drawn(sign, given.signs, Path(scratch)),
            "invoices": given.invoices and drawn(invoice, given.invoices, Path(scratch)),
        }
        print("| Model | Data | Questions | Accuracy (95% interval) | CPU seconds a picture |")
        print("|---|---|---|---|---|")
        for name in given.models:
            model = vqakit.load(name, "cpu", given.precision)
            for trial, data in trials.items():
                if data:
                    start = time.process_time()
                    scores = vqakit.evaluate(data, model=model)
                    seconds = (time.process_time() - start) / getattr(given, trial)
                    low, high = scores["intervals"]["accuracy"]
                    cells = [
                        f"{scores['accuracy']:.0f} ({low:.0f} to {high:.0f})",
                        f"{seconds:.1f}",
                    ]
                    print("", name, trial, scores["count"], *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
