"""Every error's reply, in the shape of OpenAI's API."""

import json
from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from vqakit.errors import VqaError

_MOST_FAULTS = 3


class Error(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None


class ErrorReply(BaseModel):
    error: Error


class Refusal(HTTPException):
    def __init__(
        self,
        status: int,
        message: str,
        *,
        code: str | None = None,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.code, self.param = code, param


async def reply_to(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(request, error)
    kind = "server_error" if refusal.status_code >= 500 else "invalid_request_error"
    reply = ErrorReply(
        error=Error(message=refusal.detail, type=kind, param=refusal.param, code=refusal.code)
    ).model_dump()
    # The standard encoder escapes the broken Unicode that a message may quote.
    return Response(json.dumps(reply), refusal.status_code, refusal.headers, "application/json")


def _as_refusal(request: Request, error: Exception) -> Refusal:
    malformed = 400 if request.scope["path"].startswith("/v1/chat/") else 422
    match error:
        case Refusal():
            return error
        case VqaError():
            return Refusal(422, str(error))
        case RequestValidationError():
            faults = [
                (".".join(str(part)[:50] for part in fault["loc"][1:]) or "body", fault["msg"])
                for fault in error.errors()[:_MOST_FAULTS]
            ]
            message = " ".join(f"{place}: {fault}." for place, fault in faults)
            return Refusal(malformed, message, param=faults[0][0])
        case HTTPException():  # the body's parsers raise 400
            status = malformed if error.status_code == 400 else error.status_code
            return Refusal(status, error.detail, headers=error.headers)
    return Refusal(500, "The server failed. Its log has the details.")
