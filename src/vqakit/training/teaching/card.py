"""What a taught model is worth, in words: for its card and for the terminal."""

from importlib.metadata import version
from pathlib import Path

from vqakit.metrics.summary import metric_title
from vqakit.models.taught.lesson import Lesson
from vqakit.models.taught.manifest import HeldOut, TaughtManifest
from vqakit.training.teaching.table import Table

_FEW_QUESTIONS = 100


def model_card(manifest: TaughtManifest, table: Table, lesson: Lesson) -> str:
    data = _code(Path(table.dataset.name).resolve().name)
    base = _code(Path(manifest.base).name if manifest.base_is_folder else manifest.base)
    lines = [
        f"# BLIP, taught on {data}",
        "",
        f"Made with vqakit {version('vqakit')} and `--effort {manifest.effort}`. This folder holds "
        f"only what was learnt. It needs {base} at revision `{manifest.revision}`, whose own "
        "licence applies too.",
        "",
        '    vqa ask photo.jpg "What is this?" --model THIS_FOLDER',
        "",
        f"It learnt {len(lesson.answers):,} answers from {manifest.learnt_questions:,} questions, "
        f"{'and was fine-tuned' if manifest.adapted else 'without fine-tuning'}. Pictures and "
        "questions unlike those get the base model's answer.",
        "",
    ]
    if held := manifest.held_out:
        lines += [f"| {held_out_title(held)} | Before | After |", "|---|---|---|"]
        lines += [f"| {name} | {old:.1f} | {new:.1f} |" for name, old, new in score_rows(held)]
        refit = "" if manifest.adapted else " The saved model then learnt from them too."
        lines += ["", f"A few settings were chosen on these questions.{refit}", ""]
    return "\n".join(lines) + "\n" + "\n\n".join(findings(held)) + "\n"


def held_out_title(held: HeldOut) -> str:
    return f"On {held.questions:,} held-out questions about {held.images:,} images, in percent"


def score_rows(held: HeldOut) -> list[tuple[str, float, float]]:
    return [(metric_title(key), held.before[key], after) for key, after in held.after.items()]


def findings(held: HeldOut | None) -> list[str]:
    if not held:
        return [
            "There are too few rows to tell whether teaching helped: with one image, none can be "
            "held out. Its confidence is not calibrated."
        ]
    low, high = held.gain
    gain = f"The gain lies between {low:.1f} and {high:.1f} points (95% interval)."
    if held.questions < _FEW_QUESTIONS:
        gain += " There are too few rows to tell how good the model is; a few hundred would do."
    elif low <= 0:
        gain += " These rows are too few to tell whether teaching helped."
    if least := held.threshold:
        advice = (
            f"With --min-confidence {least.min_confidence:g} it answered {least.answered:.0f}% of "
            f"them, with {least.precision:.0f}% precision."
        )
    else:
        advice = "No --min-confidence reached 90% precision on ten or more of them."
    return [gain, f"{advice} The expected calibration error is {held.calibration_error:.3f}."]


def _code(text: str) -> str:
    return f"`{' '.join(text.replace('`', "'").split())}`"
