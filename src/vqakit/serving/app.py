"""The application, put together."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware import Middleware
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser

from vqakit.errors import VqaError
from vqakit.serving import limits
from vqakit.serving.admission import Admission
from vqakit.serving.ask import ask_routes
from vqakit.serving.chat import chat_routes
from vqakit.serving.guard import Guard
from vqakit.serving.refusal import ErrorReply, reply_to
from vqakit.serving.served import ServedModels

_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "Bad input, or past a limit"},
    503: {"model": ErrorReply, "description": "The queue is full; see `Retry-After`"},
}


def build_app(models: ServedModels, *, api_key: str | None, page: bool, queue: int) -> FastAPI:
    MultiPartParser.spool_max_size = limits.MAX_BODY_BYTES  # no upload touches the disk
    app: FastAPI = FastAPIOffline(  # FastAPI's own /docs loads its scripts from the web
        title="vqakit",
        summary="Ask a question about an image, get an answer.",
        version=version("vqakit"),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        middleware=[Middleware(Guard, api_key), Middleware(Admission, queue)],
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, VqaError, Exception), reply_to
        ),
        form_limits={"max_files": 1, "max_fields": 2 * limits.MAX_CHOICES},
    )
    # The guard checks the key. This only declares it in the OpenAPI description.
    declared = [Depends(HTTPBearer(auto_error=False))] if api_key else []
    api = APIRouter(prefix="/v1", responses=_REFUSALS, dependencies=declared)
    api.include_router(ask_routes(models))
    api.include_router(chat_routes(models))
    app.include_router(api)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers at once, however busy the models are, and needs no key."""
        return {"status": "ok"}

    if page:
        from vqakit.serving.page import add_page

        add_page(app, models)
    return app
