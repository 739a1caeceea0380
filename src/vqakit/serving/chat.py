"""The routes that OpenAI's clients use: chat completions and the list of models."""

import json
import time
import uuid
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, field_validator

from vqakit.answering import Answer
from vqakit.errors import VqaError
from vqakit.serving.refusal import Refusal
from vqakit.serving.served import ServedModels
from vqakit.serving.upload import Upload

_EVENT_STREAM = "text/event-stream"


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ImageUrl(BaseModel):
    url: str = Field(description="A base64 data URL. Addresses are never fetched.")


class ImagePart(BaseModel):
    type: Literal["image_url"]
    image_url: ImageUrl


class UserMessage(BaseModel):
    role: Literal["user"]
    content: list[Annotated[TextPart | ImagePart, Field(discriminator="type")]] = Field(
        fail_fast=True
    )

    @field_validator(
        "content", mode="before", json_schema_input_type=list[TextPart | ImagePart] | str
    )
    @classmethod
    def _as_parts(cls, content: object) -> object:
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def text(self) -> str:
        return " ".join(part.text for part in self.content if isinstance(part, TextPart))

    @property
    def images(self) -> list[str]:
        return [part.image_url.url for part in self.content if isinstance(part, ImagePart)]


class OtherMessage(BaseModel):
    """Accepted, and has no effect on the answer."""

    role: Literal["system", "developer", "assistant", "tool", "function"]


class ResponseFormat(BaseModel):
    type: Literal["text"]


class Chat(BaseModel):
    """Other fields, such as `temperature`, are accepted and have no effect."""

    messages: list[Annotated[UserMessage | OtherMessage, Field(discriminator="role")]] = Field(
        min_length=1, fail_fast=True
    )
    model: str | None = None
    stream: bool | None = False
    # A client that asks for something else here could not use the reply.
    n: Literal[1] | None = 1
    logprobs: Literal[False] | None = None
    response_format: ResponseFormat | None = None
    tool_choice: Literal["none", "auto"] | None = None


def chat_routes(models: ServedModels) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/chat/completions",
        response_model=None,
        responses={200: {"content": {_EVENT_STREAM: {}}}},
    )
    async def chat_completions(chat: Chat) -> dict[str, Any] | Response:
        """Answer the latest question about the latest picture in the conversation."""
        name = models.resolve(chat.model)
        upload, question = _picture_and_question(chat)
        (answer,) = (await models[name].ask(upload, [question])).answers
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": name}
        return _stream(head, answer) if chat.stream else _completion(head, answer)

    def describe(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": models.started, "owned_by": "vqakit"}

    @routes.get("/models")
    async def list_models() -> dict[str, Any]:
        """The models on offer. The first is the default."""
        return {"object": "list", "data": list(map(describe, models.names))}

    @routes.get("/models/{name:path}")
    async def retrieve_model(name: str) -> dict[str, Any]:
        return describe(models.resolve(name))

    return routes


def _picture_and_question(chat: Chat) -> tuple[Upload, str]:
    turns = [message for message in reversed(chat.messages) if isinstance(message, UserMessage)]
    images = next((turn.images for turn in turns if turn.images), [])
    question = next((turn.text for turn in turns if turn.text.strip()), "")
    try:
        if not images:
            raise VqaError("No message holds a picture. Add an image_url part with a data URL.")
        if len(images) > 1:
            raise VqaError(f"A question is about one picture, but a message holds {len(images)}.")
        if not question:
            raise VqaError("No message holds a question.")
        return Upload.from_data_url(images[0]), question
    except VqaError as error:
        raise Refusal(400, str(error), param="messages") from None


def _completion(head: dict[str, Any], answer: Answer) -> dict[str, Any]:
    message = {"role": "assistant", "content": answer.text, "refusal": None}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
    return head | {"object": "chat.completion", "choices": [choice], "answers": [answer.to_dict()]}


def _stream(head: dict[str, Any], answer: Answer) -> Response:
    """No word is certain until the search for the likeliest answer ends, so all come at once."""
    steps: list[dict[str, Any]] = [
        {"delta": {"role": "assistant", "content": answer.text}, "finish_reason": None},
        {"delta": {}, "finish_reason": "stop"},
    ]
    chunks = [
        json.dumps(head | {"object": "chat.completion.chunk", "choices": [{"index": 0, **step}]})
        for step in steps
    ]
    events = "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])
    return Response(events, media_type=_EVENT_STREAM)
