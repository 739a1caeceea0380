"""Train the presets with their defaults, score them on the test split, and write the docs' tables.

python -m benchmarks.classic_results DAQUAR WORK_FOLDER [PRESET]...
python -m benchmarks.classic_results shapes WORK_FOLDER

Results that WORK_FOLDER already holds are kept, so a stopped run goes on.
"""

import argparse
import json
import re
import time
from pathlib import Path

import vqakit
from vqakit.models.classic.backbones import FrozenBackbone
from vqakit.models.classic.presets import PRESETS
from vqakit.models.precision import fast_dtype
from vqakit.storage import content_key
from vqakit.training.classic.corpus import Corpus
from vqakit.training.classic.images import prepare_sight
from vqakit.training.classic.settings import preset_settings

DOCS = Path(__file__).parent.parent / "docs" / "classic-results.md"
ON_SHAPES = ("lstm-cnn", "san")


def _stand_in_for_vgg(preset):
    """One backbone for all, so that the table compares the models."""
    settings = PRESETS[preset].settings
    if not settings.get("backbone", "").startswith("vgg"):
        return {}
    return {"backbone": "dinov2-small", "image_side": 224, "grid": 8 if "grid" in settings else 0}


def _encode_test_images_once():
    """The presets share their backbone, and each would run it over the same test images."""
    encode, known = FrozenBackbone.__call__, {}

    def remembering(backbone, pixels):
        key = backbone.shape, content_key(pixels)
        if key not in known:
            known[key] = encode(backbone, pixels)
        return known[key]

    FrozenBackbone.__call__ = remembering


def _cache_features(preset, training):
    """Or the first preset's time would hold the extraction that all of them use."""
    settings = preset_settings(preset, _stand_in_for_vgg(preset))
    if not settings.architecture.blind:
        images = Corpus(training, None, settings).images
        prepare_sight(settings, images, "cpu", fast_dtype("cpu", "auto"))


def measure(preset, data, folder):
    training, settings = vqakit.read_dataset(data, learning=True), _stand_in_for_vgg(preset)
    _cache_features(preset, training)
    start = time.process_time()
    model = vqakit.train(preset, training, folder, settings=settings, device="cpu", overwrite=True)
    seconds = time.process_time() - start
    test, architecture = vqakit.read_dataset(data, split="test"), model.manifest.architecture
    vqakit.predict(test, folder / "test.txt", model=model)
    said = (folder / "test.txt").read_text().splitlines()
    single = [
        vqakit.metrics.accuracy(e.answers, a)
        for e, a in zip(test, said, strict=True)
        if "," not in e.answers[0]
    ]
    return vqakit.score(test, said) | {
        "backbone": "" if architecture.blind else architecture.backbone,
        "validation": model.scores["accuracy"],
        "single_word": 100 * sum(single) / len(single),
        "cpu_seconds": seconds,
    }


def _daquar_table(results):
    yield "Preset", "Backbone", "Validation", "Test", "Single-word", "WUPS 0.9", "WUPS 0.0", "CPU s"
    for preset, r in results.items():
        scores = (
            r[key] for key in ("validation", "accuracy", "single_word", "wups_0_9", "wups_0_0")
        )
        backbone = r["backbone"] + " †" * bool(_stand_in_for_vgg(preset))
        yield f"`{preset}`", backbone, *(f"{s:.1f}" for s in scores), f"{r['cpu_seconds']:.0f}"


def _shapes_table(results):
    types = sorted(next(iter(results.values()))["by_question_type"])
    yield "Preset", "All", *types
    for preset, r in results.items():
        scores = [r["accuracy"], *(r["by_question_type"][kind]["accuracy"] for kind in types)]
        yield f"`{preset}`", *(f"{score:.1f}" for score in scores)


def _write_table(name, rows):
    header, *body = rows
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))
    marks = f"<!-- {name} -->\n", f"<!-- end of {name} -->"
    DOCS.write_text(re.sub("(?s)" + ".*".join(marks), table.join(marks), DOCS.read_text()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("presets", nargs="*")
    arguments = parser.parse_args()
    name = "shapes" if arguments.data == "shapes" else "daquar"
    presets = ON_SHAPES if name == "shapes" else PRESETS
    files = {preset: arguments.work / name / preset / "test.json" for preset in presets}
    _encode_test_images_once()
    for preset in arguments.presets or presets:
        if not files[preset].exists():
            result = measure(preset, arguments.data, files[preset].parent)
            files[preset].write_text(json.dumps(result))
            print(f"{preset}: {result['accuracy']:.2f}", flush=True)
        results = {done: json.loads(f.read_text()) for done, f in files.items() if f.exists()}
        _write_table(name, (_shapes_table if name == "shapes" else _daquar_table)(results))


if __name__ == "__main__":
    main()
