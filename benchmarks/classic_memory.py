"""Peak memory of one epoch on made-up data as large as VQA v2's training split.

python -m benchmarks.classic_memory WORK_FOLDER [SHARE]

The features are patches of pixels, which cost little to make: 64 regions of 2,700 values, so
WORK_FOLDER needs 30 GB. SHARE, such as 0.01, shrinks the data for a trial.
"""

import os
import sys
from itertools import islice
from pathlib import Path

from benchmarks.processes import VQA, calling, run

QUESTIONS, IMAGES = 443_757, 82_783
SETTINGS = (
    "backbone=pixels image_side=240 epochs=1 questions_per_image=8 embedding_size=32 filters=16 "
    "attention_size=16 feature_dropout=0 feature_scaling=none"
)


def write_data(folder, share):
    import json
    from itertools import cycle

    from PIL import Image

    from benchmarks.generated_vqa import _records

    questions, images = round(QUESTIONS * float(share)), round(IMAGES * float(share))
    pictures = Path(folder, "train2014")
    pictures.mkdir(parents=True, exist_ok=True)
    for number in range(images):
        colour = tuple(number.to_bytes(3))
        Image.new("RGB", (8, 8), colour).save(pictures / f"COCO_train2014_{number:012}.bmp")
    asked, answered = [], []
    for number, (_, annotation, _) in enumerate(islice(cycle(_records()), questions)):
        ids = {"question_id": number, "image_id": number * images // questions}
        question = f"What is the thing{number % 14_000} in this picture?"  # VQA has as many words
        asked.append(json.dumps(ids | {"question": question}))
        answered.append(json.dumps(annotation | ids))
    files = {
        "v2_OpenEnded_mscoco_train2014_questions.json": ("questions", asked),
        "v2_mscoco_train2014_annotations.json": ("annotations", answered),
    }
    for name, (key, records) in files.items():
        Path(folder, name).write_text(f'{{"{key}": [{", ".join(records)}]}}')


def main(work, share=1):
    data, cache, model = (Path(work, name) for name in ("data", "cache", "model"))
    if not data.exists():
        run(*calling("classic_memory", "write_data", data, share))
    os.environ["VQAKIT_CACHE"] = str(cache)
    settings = [part for setting in SETTINGS.split() for part in ("--set", setting)]
    trained = run(*VQA, "train", "san", data, "--out", model, "--overwrite", *settings)
    features = sum(file.stat().st_size for file in cache.glob("features/*.bin"))
    print(f"Features: {features / 1e9:.1f} GB")
    print(f"Peak resident memory, mapped features included: {trained.peak_bytes / 1e9:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
