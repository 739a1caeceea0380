"""Who may use the server: this computer's own programs and pages, or whoever has the key."""

import base64
from contextlib import suppress
from hmac import compare_digest
from ipaddress import ip_address

from fastapi import Request
from httpx2 import URL, InvalidURL
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vqakit.serving.refusal import Refusal, reply_to

_HEADERS = {
    # Gradio needs inline scripts and eval. No page may load from, or be framed by, another site.
    "content-security-policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "form-action 'self'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # no route takes a WebSocket
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, answering = Request(scope), self._app
        try:
            self._check(request)
        except Refusal as refusal:
            answering = await reply_to(request, refusal)
        return await answering(scope, receive, send_guarded)

    def _check(self, request: Request) -> None:
        host = _host_name(request.headers.get("host", ""))
        # A site can point its own name at 127.0.0.1, but a browser then sends that name as Host.
        if self._key is None and not _is_loopback(host):
            raise Refusal(403, "Without a key, this server answers only as localhost.")
        if self._key is None and _is_from_another_computer(request):
            raise Refusal(403, "Without a key, this server answers only its own computer.")
        if _is_from_another_site(request):
            raise Refusal(403, "Other web sites may not use this server.")
        if self._key is None or request.scope["path"] == "/health":
            return
        if not compare_digest(_offered_key(request), self._key.encode()):
            raise Refusal(
                401,
                "This server needs its key. Send 'Authorization: Bearer KEY', "
                "or in a browser give any name and the key as the password.",
                code="invalid_api_key",
                headers={"www-authenticate": 'Basic realm="vqakit"'},
            )


def _host_name(header: str) -> str:
    with suppress(InvalidURL, ValueError):
        address = URL(f"http://{header}")
        if address.host and set(header).isdisjoint("@/?#\\ ") and 0 <= (address.port or 0) < 65536:
            return address.host
    raise Refusal(403, "The Host header is not valid.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _is_from_another_computer(request: Request) -> bool:
    """As it can be behind a proxy, or where someone else's server runs the application."""
    with suppress(ValueError):  # a Unix socket has no address
        return not ip_address(request.client.host if request.client else "").is_loopback
    return False


def _is_from_another_site(request: Request) -> bool:
    """Following a link here is allowed: the other site learns nothing, and starts no work."""
    headers = request.headers
    own = (f"http://{headers['host']}".lower(), f"https://{headers['host']}".lower())
    if headers.get("origin", own[0]).lower() not in own:
        return True
    follows_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in {"cross-site", "same-site"} and not follows_link


def _offered_key(request: Request) -> bytes:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""
