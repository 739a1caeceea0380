"""Fetching one file, going on from whatever part of it is already on disk."""

import re
from itertools import chain
from pathlib import Path

import httpx2

from vqakit.data.downloads.catalogue import Item
from vqakit.data.downloads.checks import Damaged, check_room
from vqakit.errors import VqaError
from vqakit.progress import progress

_TIMEOUT = httpx2.Timeout(60, connect=15)
_WEB_PAGE = re.compile(rb"\W*<(?:!doctype html|html|head|body|\?xml)", re.IGNORECASE)


def transfer(address: str, part: Path, item: Item) -> None:
    """Complete `part`, trying again for as long as each broken connection gets further."""
    furthest = _size(part)
    while True:
        try:
            return _request(address, part, item)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            if _size(part) <= furthest:
                raise VqaError(f"the connection failed ({str(error) or repr(error)})") from error
            furthest = _size(part)


def _size(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0


def _request(address: str, part: Path, item: Item) -> None:
    start = _size(part)
    # Compressed on the way, lengths and ranges would not be those of the file.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with httpx2.stream(
        "GET", address, headers=headers, follow_redirects=True, timeout=_TIMEOUT
    ) as reply:
        if start and reply.status_code == httpx2.codes.RANGE_NOT_SATISFIABLE:
            return  # nothing is left to fetch
        if not reply.is_success:
            raise VqaError(f"the server answered {reply.status_code} {reply.reason_phrase}")
        resumed = reply.status_code == httpx2.codes.PARTIAL_CONTENT
        if resumed and not reply.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
            raise Damaged("the server sent another part of it than was asked for")
        blocks = reply.iter_bytes()
        first = next(blocks, b"")
        # Before the file is opened: a Wi-Fi login page must not cost the gigabytes already here.
        if not resumed and _WEB_PAGE.match(first):
            raise VqaError("the server sent a web page in place of the file")
        start = start if resumed else 0
        total = item.size
        if (length := reply.headers.get("Content-Length", "")).isdecimal():
            total = start + int(length)
            if item.size not in {None, total}:
                raise VqaError(
                    f"the server offers {total:,} bytes, not the published {item.size:,}"
                )
            check_room(part.parent, int(length))
        title = f"Downloading {address.rpartition('/')[2]} (bytes)"
        try:
            with part.open("ab" if resumed else "wb") as file, progress(title, total, start) as add:
                for block in chain([first], blocks):
                    add(file.write(block))
                    if item.size and file.tell() > item.size:
                        raise Damaged(f"it is longer than the published {item.size:,} bytes")
        except httpx2.TransportError as error:
            if resumed or reply.headers.get("Accept-Ranges") == "bytes":
                raise
            raise Damaged("it broke off, and the server cannot resume it") from error
