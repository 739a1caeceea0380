"""A picture as a client sent it. It is held in memory only, and for one request."""

import asyncio
import base64
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from urllib.parse import unquote

from vqakit.errors import VqaError
from vqakit.images import check_image, image_key

_DATA_URL_START = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
# Few, as one decoded picture may take a gigabyte.
_decoders = ThreadPoolExecutor(2, "vqakit-pictures")


@dataclass(frozen=True)
class Upload:
    content: bytes = field(repr=False)
    name: str = ""

    @classmethod
    def from_data_url(cls, url: str) -> Upload:
        if not (start := _DATA_URL_START.match(url)):
            raise VqaError(
                "This server fetches no address and opens no path. "
                "Send the picture itself, as data:image/jpeg;base64,..."
            )
        try:
            return cls(base64.b64decode(unquote(url[start.end() :])))
        except ValueError as error:
            raise VqaError(f"The data URL is not valid base64 ({error}).") from None

    def checked_key(self) -> str:
        """Its `image_key`, unless its header shows that it cannot be read."""
        check_image(self.content)
        return image_key(self.content)


async def in_picture_thread[Result](work: Callable[[], Result]) -> Result:
    """For work that should neither wait for a model nor hold up other requests."""
    return await asyncio.wrap_future(_decoders.submit(work))
