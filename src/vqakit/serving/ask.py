"""`POST /v1/ask`: `vqa ask` over HTTP."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from vqakit.answering.limits import MAX_CHOICE_CHARACTERS, MAX_QUESTION_CHARACTERS, MAX_TOP_K
from vqakit.errors import VqaError
from vqakit.serving.limits import MAX_CHOICES, MAX_QUESTIONS
from vqakit.serving.served import ServedModels
from vqakit.serving.upload import Upload

_MULTIPART = "multipart/form-data"
# Without this, Swagger UI joins a repeated field's values with commas.
_REPEATED = {"encoding": {name: {"explode": True} for name in ("question", "choice")}}


class Asked(BaseModel, extra="forbid", use_attribute_docstrings=True):
    image: UploadFile
    """JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF."""
    question: list[Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS)]] = Field(
        min_length=1, max_length=MAX_QUESTIONS, examples=[["What is this?"]]
    )
    """Repeat it to ask several."""
    model: str = ""
    """One of `/v1/models`; by default the first."""
    top_k: int = Field(1, ge=1, le=MAX_TOP_K)
    """Give this many likeliest answers."""
    choice: list[Annotated[str, Field(min_length=1, max_length=MAX_CHOICE_CHARACTERS)]] = Field(
        [], max_length=MAX_CHOICES
    )
    """Answer with one of these. Repeat it for each."""
    min_confidence: float = Field(0.0, ge=0, le=1)
    """Abstain below this."""
    explain: bool = False
    """Add `heat_maps` to each answer."""


class Alternative(BaseModel):
    answer: str
    confidence: float


class Answer(BaseModel, use_attribute_docstrings=True):
    question: str
    answer: str
    confidence: float
    abstained: bool
    alternatives: list[Alternative]
    heat_maps: list[list[list[float]]] = []
    """With `explain`: hops, rows, columns. Each grid covers the upright picture and peaks at 1."""


class Answers(BaseModel):
    model: str
    answers: list[Answer]


def ask_routes(models: ServedModels) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/ask",
        response_model=Answers,
        response_model_exclude_unset=True,
        openapi_extra={"requestBody": {"content": {_MULTIPART: _REPEATED}}},
    )
    async def ask(asked: Annotated[Asked, Form(media_type=_MULTIPART)]) -> dict[str, Any]:
        """Answer questions about a picture, in the order asked."""
        name = models.resolve(asked.model)
        upload = Upload(await asked.image.read(), asked.image.filename or "")
        reply = await models[name].ask(
            upload,
            asked.question,
            top_k=asked.top_k,
            choices=asked.choice,
            min_confidence=asked.min_confidence,
            explain=asked.explain,
        )
        if reply.why_no_heat_maps:
            raise VqaError(reply.why_no_heat_maps)
        fields = [answer.to_dict() for answer in reply.answers]
        for each, heat_maps in zip(fields, reply.heat_maps, strict=False):
            each["heat_maps"] = heat_maps.astype(float).round(4).tolist()
        return {"model": name, "answers": fields}

    return routes
