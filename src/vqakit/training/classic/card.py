"""The model card of a classic model."""

import shlex
from importlib.metadata import version
from pathlib import Path

from vqakit.metrics.summary import metric_title
from vqakit.models.classic.backbone_names import PIXELS, SHALLOW_CNN
from vqakit.models.classic.manifest import ClassicManifest
from vqakit.models.classic.presets import PRESETS
from vqakit.training.classic.corpus import Corpus


def score_title(key: str) -> str:
    if key == "san_project_accuracy":
        return "SAN project's lenient score (not the official one)"
    return metric_title(key)


def model_card(manifest: ClassicManifest, corpus: Corpus, epochs: int, kept: int) -> str:
    model = manifest.architecture
    if model.blind:
        sight = "It is blind: it answers from the question alone."
    elif model.features:
        sight = "It answers only about the images of its feature file, which it knows by name."
    elif model.backbone in {PIXELS, SHALLOW_CNN}:
        sight = "It sees any picture, and uses no pretrained weights."
    else:
        sight = f"It sees any picture through `{model.backbone}`, whose own licence applies too."
    own = f" Its {', '.join(manifest.own_parts)} must be given to `load_classic`."
    data = shlex.quote(Path(corpus.name).resolve().name).replace("`", "'")
    lines = [
        f"# {manifest.preset}, trained on `{data}`",
        "",
        f"A classic visual question answering model, made with vqakit {version('vqakit')} from the "
        f'preset "{PRESETS[manifest.preset].summary}". {sight}{own * bool(manifest.own_parts)}',
        "",
        '    vqa ask photo.jpg "What is on the table?" --model THIS_FOLDER',
        "",
        f"It learnt from {len(corpus.training):,} questions and can say only what their answers "
        f"say. These are the weights of epoch {kept} of {epochs}; `vqakit.json` has every setting.",
        "",
    ]
    if not corpus.validation:
        return "\n".join([*lines, "Nothing was validated, so its confidence is not calibrated.\n"])
    lines += [f"| On {len(corpus.validation):,} validation questions | % |", "|---|---|"]
    lines += [f"| {score_title(key)} | {score:.2f} |" for key, score in manifest.scores.items()]
    caution = "The epoch was chosen on these questions, so expect a little less on new ones.\n"
    return "\n".join([*lines, "", caution])
