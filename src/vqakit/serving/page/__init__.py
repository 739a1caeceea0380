"""The web page. Gradio draws it, but its server never sees what a client sends.

That server would fetch addresses and open paths named in events, store uploads on disk and keep
each session's inputs. Here the browser holds all state, and an event is a list of strings.
"""

from typing import Annotated, Any

import gradio as gr
from fastapi import APIRouter, FastAPI, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope, Send

from vqakit.errors import VqaError
from vqakit.serving.limits import MAX_BODY_BYTES
from vqakit.serving.page.layout import STYLE, THEME, lay_out
from vqakit.serving.served import ServedModels

#: All that Gradio's server answers. None of them depends on more than the Host header.
_DRAWN_BY_GRADIO = ("/", "/config", "/theme.css", "/favicon.ico", "/gradio_api/info")


class _Event(BaseModel):
    fn_index: int
    # With a length to check, broken Unicode is refused too.
    data: list[Annotated[str, Field(max_length=MAX_BODY_BYTES)] | None] = Field(fail_fast=True)


def add_page(app: FastAPI, models: ServedModels) -> None:
    blocks = lay_out(models)
    gradio_app = gr.mount_gradio_app(
        FastAPI(openapi_url=None, telemetry={"exclude": lambda _: True}),
        blocks,
        "/",
        theme=THEME,
        css=STYLE,
        footer_links=[],
        # Given, because environment variables would otherwise switch them on.
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
    )
    routes = APIRouter(include_in_schema=False)

    class Drawn(Response):
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            kept = [(name, value) for name, value in scope["headers"] if name == b"host"]
            await gradio_app({**scope, "headers": kept, "query_string": b""}, receive, send)

    async def draw() -> Response:
        return Drawn()

    for path in _DRAWN_BY_GRADIO:
        routes.get(path)(draw)

    @routes.post("/gradio_api/run/{_name}")
    async def run(event: _Event) -> dict[str, Any]:
        listener = blocks.fns.get(event.fn_index)
        if not listener or not listener.fn or len(event.data) != len(listener.inputs):
            raise VqaError("The page is out of date. Reload it.")
        return {"data": await listener.fn(*(text or "" for text in event.data))}

    app.include_router(routes)
    app.mount("/assets", StaticFiles(packages=[("gradio", "templates/frontend/assets")]))
    app.mount("/static", StaticFiles(packages=[("gradio", "templates/frontend/static")]))
