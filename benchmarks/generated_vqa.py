"""Made-up VQA files, as large and about as varied as VQA v2's validation split."""

import json
import random
from collections import Counter
from itertools import accumulate
from pathlib import Path

QUESTIONS, IMAGES = 214_354, 40_504
QUESTIONS_FILE = "v2_OpenEnded_mscoco_val2014_questions.json"
ANNOTATIONS_FILE = "v2_mscoco_val2014_annotations.json"
RESULTS_FILE = "results.json"

_PHRASES = 150_000
_FORMS = ("{}s", "{} {}", "{} {}", "{} and {}", "the {}", "{}, {}", "{}-{}", "{}'s {}.")


def _phrases(chance):
    """Like real answers, the commonest are nouns with several senses, which cost WUPS most."""
    from vqakit.metrics.wordnet import _graph

    entries = map(str.split, _graph().lemmas)
    nouns = [lemma for lemma, *senses in entries if lemma.isalpha() and len(senses) > 2]
    nouns = chance.sample(nouns, 2_000)
    tail = (chance.choice(_FORMS).format(*chance.sample(nouns, 2)) for _ in range(2 * _PHRASES))
    return list(dict.fromkeys([*nouns, *tail]))[:_PHRASES]


def _records():
    chance = random.Random(0)
    vocabularies = {
        "yes/no": ["yes", "no"],
        "number": [*map(str, range(100)), "two", "none", "1,000", "2.5"],
        "other": _phrases(chance),
    }
    zipf = list(accumulate(1 / rank for rank in range(1, _PHRASES + 1)))
    weights = {kind: zipf[: len(words)] for kind, words in vocabularies.items()}
    for number in range(QUESTIONS):
        (kind,) = chance.choices(list(vocabularies), [38, 13, 49])
        usual, guess, *others = chance.choices(vocabularies[kind], cum_weights=weights[kind], k=12)
        agreeing = chance.choice((1, 0.9, 0.6, 0.4))
        answers = [usual if chance.random() < agreeing else other for other in others]
        confidences = chance.choices(("yes", "maybe", "no"), [80, 14, 6], k=10)
        ids = {"question_id": number, "image_id": number * IMAGES // QUESTIONS}
        question = ids | {"question": f"What is thing number {number} in this picture?"}
        annotation = ids | {
            "question_type": f"type {chance.randrange(65)}",
            "answer_type": kind,
            "multiple_choice_answer": Counter(answers).most_common(1)[0][0],
            "answers": [
                {"answer": answer, "answer_confidence": confidence, "answer_id": id_}
                for id_, (answer, confidence) in enumerate(
                    zip(answers, confidences, strict=True), 1
                )
            ],
        }
        result = {"question_id": number, "answer": usual if chance.random() < 0.6 else guess}
        yield question, annotation, result


def write_vqa(folder):
    files = {
        QUESTIONS_FILE: ('{"questions": [%s]}', []),
        ANNOTATIONS_FILE: ('{"annotations": [%s]}', []),
        RESULTS_FILE: ("[%s]", []),
    }
    for records in _records():
        for (_, written), record in zip(files.values(), records, strict=True):
            written.append(json.dumps(record))
    for name, (frame, written) in files.items():
        Path(folder, name).write_text(frame % ", ".join(written))
