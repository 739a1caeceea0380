"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelName = Annotated[
    str, Option("--model", metavar="NAME|DIR", help="blip, a model folder or a hub id.")
]
Device = Annotated[str, Option("--device", help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[str, Option("--precision", help="auto (fast) or full (float32).")]
Ray = Annotated[
    bool, Option("--ray", help="Answer on Ray: here, or on the cluster at RAY_ADDRESS.")
]
RayFeatures = Annotated[
    bool, Option("--ray", help="Encode the images on Ray: here, or on the cluster at RAY_ADDRESS.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
TopK = Annotated[int, Option("--top-k", metavar="N", help="Give the N likeliest answers.")]
Choices = Annotated[
    list[str] | None,
    Option("--choice", metavar="TEXT", help="Answer with one of these. Repeat for each."),
]
MinConfidence = Annotated[
    float, Option("--min-confidence", metavar="P", help="Abstain below this, from 0 to 1.")
]

ModelFolder = Annotated[Path, Option("--out", metavar="DIR", help="The model's folder.")]
Resume = Annotated[bool, Option("--resume", help="Go on with a stopped run.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the model in DIR.")]

Data = Annotated[
    str, Argument(metavar="DATA", help="A table, a DAQUAR or VQA file or folder, or shapes.")
]
Split = Annotated[str | None, Option("--split", help="Which split of DATA, such as test.")]
Images = Annotated[
    Path | None, Option("--images", metavar="DIR", help="Where the pictures of DATA are.")
]
Columns = Annotated[
    str | None,
    Option("--columns", help="A table's column names: image=Photo,question=Q,answer=Label."),
]
Limit = Annotated[int | None, Option("--limit", metavar="N", help="Use the first N questions.")]
