"""The page's pieces of HTML, with their pictures inside them."""

import base64
import io

from jinja2 import Environment, PackageLoader
from PIL import Image

from vqakit.images import read_image
from vqakit.serving.upload import Upload

_LONGEST_SIDE = 1024


def data_url(content: bytes, media_type: str = "image/jpeg") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


_templates = Environment(loader=PackageLoader(__package__, ""), autoescape=True)
_templates.filters["data_url"] = data_url


def render(macro: str, *arguments: object) -> str:
    return str(getattr(_templates.get_template("pieces.html").module, macro)(*arguments)).strip()


def screen_copy(upload: Upload) -> Image.Image:
    """Upright, without metadata, and no larger than a screen or a model has use for."""
    picture = read_image(upload.content, side=_LONGEST_SIDE // 2)
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return picture


def jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()
