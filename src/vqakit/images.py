"""Any picture in, upright 8-bit RGB out."""

import io
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from vqakit.errors import VqaError
from vqakit.storage import content_key

if TYPE_CHECKING:
    from tifffile import TiffPage

type ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.generic]

MAX_PIXELS = 120_000_000
MAX_SIDE = 1_000_000  # resizing takes memory by the length of a side, however few the pixels
MAX_FILE_BYTES = 1 << 30
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif"}
    | {".tif", ".tiff", ".bmp", ".gif"}
)

# Pillow knows many more, some through outside programs that have no business reading uploads.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DEEP_MODES = frozenset({"I", "F", "I;16", "I;16B", "I;16L", "I;16N"})
# Quick shrinking stops this far above the size asked for, so the model's own filter has the say.
_HEADROOM = 1.5
_VALUES_AT_ONCE = 1 << 18  # as floats, a whole large picture would take gigabytes

_log = logging.getLogger(__name__)


def read_image(source: ImageSource, *, side: int | None = None, name: str = "") -> Image.Image:
    """Decode a path, bytes, PIL image or array. `name` stands for it in error messages.

    With `side`, a large picture may come back smaller, and much sooner, but never with fewer than
    `side` pixels either way. Reading the result again leaves it as it is.
    """
    name = name or _name_of(source)
    wanted = round(side * _HEADROOM) if side else None
    if isinstance(source, str | os.PathLike):
        source = _read_file(source)
    with _reporting_damage(name):
        match source:
            case bytes():
                picture = _decode(source, name, wanted)
                # The further frames of a phone's JPEG or HEIC are previews and depth maps.
                if picture.format not in {"MPO", "HEIF"} and getattr(picture, "is_animated", False):
                    _log.warning("%s has several frames or pages; only the first is used.", name)
            case Image.Image():
                _check_size(*source.size, name)
                picture = source
            case np.ndarray():
                picture = _from_array(source, name)
            case _:
                raise VqaError(
                    "An image is a path, bytes, a PIL image or a NumPy array, "
                    f"not {type(source).__name__}."
                )
        return _upright_rgb(picture, name, wanted)


def check_image(source: str | os.PathLike[str] | bytes) -> None:
    """Raise whatever `read_image` would that a file's header can show."""
    with _reporting_damage(name := _name_of(source)):
        _open(source if isinstance(source, bytes) else _read_file(source), name)


def image_content(source: ImageSource, *, side: int | None = None) -> bytes | Image.Image:
    """A snapshot that later changes to the source cannot touch. Files are not decoded for it."""
    if isinstance(source, str | os.PathLike):
        return _read_file(source)
    return source if isinstance(source, bytes) else read_image(source, side=side)


def image_key(content: bytes | Image.Image) -> str:
    """The same for the same `image_content`, whatever the image is called."""
    if isinstance(content, bytes):
        return content_key(content)
    return content_key(repr(content.size).encode(), content.tobytes())


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except VqaError:
        raise
    except MemoryError:
        raise VqaError(f"There is not enough memory to read {name}. Scale it down.") from None
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except Exception as error:  # the decoders raise a dozen unrelated types on damaged files
        raise VqaError(f"{name} is truncated or damaged ({error}).") from error


def _name_of(source: object) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The image"


def _read_file(path: str | os.PathLike[str]) -> bytes:
    name = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size or MAX_FILE_BYTES  # a pipe or a device has none
            if size <= MAX_FILE_BYTES and len(content := file.read(size + 1)) <= MAX_FILE_BYTES:
                return content
        raise VqaError(f"{name} is over the limit of {MAX_FILE_BYTES >> 30} GiB for an image.")
    except FileNotFoundError:
        hint = " Addresses are not fetched: download it first." if "://" in name else ""
        raise VqaError(f"{name} does not exist.{hint}") from None
    except (OSError, ValueError) as error:
        raise VqaError(f"Cannot read {name}: {getattr(error, 'strerror', error)}.") from error


def _too_large(name: str) -> VqaError:
    return VqaError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down.")


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(name)
    if max(width, height) > MAX_SIDE:
        raise VqaError(f"{name} is over the limit of {MAX_SIDE:,} pixels a side. Scale it down.")
    if width * height == 0:
        raise VqaError(f"{name} has no pixels.")


def _open(content: bytes, name: str) -> Image.Image | TiffPage:
    """Reads and checks the header alone."""
    if not content:
        raise VqaError(f"{name} is empty.")
    formats: tuple[str, ...] = _FORMATS
    if content[4:8] == b"ftyp":
        from pillow_heif import register_heif_opener

        register_heif_opener()
        formats += ("HEIF",)
    try:
        picture = Image.open(io.BytesIO(content), formats=formats)
    except UnidentifiedImageError:
        if content.startswith(_TIFF_SIGNATURES):  # Pillow has no mode for float colour
            return _open_deep_tiff(content, name)
        raise VqaError(
            f"{name} is not an image, or is damaged. "
            "JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP and GIF can be read."
        ) from None
    _check_size(*picture.size, name)
    if picture.format == "TIFF" and _has_deep_colour(picture, content):
        return _open_deep_tiff(content, name)
    return picture


def _has_deep_colour(picture: Image.Image, content: bytes) -> bool:
    """Of that Pillow keeps the high byte, which is all but black in 10-bit or 12-bit data."""
    if picture.mode not in {"RGB", "RGBA"}:
        return False
    if picture.format == "TIFF":
        return bool(np.max(picture.getexif()[ExifTags.Base.BitsPerSample]) > 8)
    return picture.format == "PNG" and content[24] == 16


def _open_deep_tiff(content: bytes, name: str) -> TiffPage:
    from tifffile import TiffFile

    page = TiffFile(io.BytesIO(content)).pages.first
    _check_size(page.imagewidth, page.imagelength, name)
    if page.samplesperpixel * page.imagedepth > 4:
        raise VqaError(f"{name} has more than four channels. Save it as grey or RGB.")
    return page


def _decode(content: bytes, name: str, wanted: int | None) -> Image.Image:
    opened = _open(content, name)
    if not isinstance(opened, Image.Image):
        pixels = np.moveaxis(opened.asarray(), 0, -1) if opened.axes == "SYX" else opened.asarray()
        return _from_array(pixels, name, int(opened.tags.valueof("Orientation", 1)))
    if _has_deep_colour(opened, content):
        from imagecodecs import png_decode

        orientation = opened.getexif().get(ExifTags.Base.Orientation, 1)
        return _from_array(png_decode(content), name, orientation)
    if wanted:
        opened.draft(None, (wanted, wanted))
    return opened


def _from_array(pixels: NDArray[np.generic], name: str, orientation: int = 1) -> Image.Image:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or pixels.dtype.kind not in "buif":
        raise VqaError(
            f"{name} must be numbers shaped (height, width) or (height, width, 1 to 4 channels), "
            f"not {pixels.dtype} shaped {pixels.shape}."
        )
    _check_size(pixels.shape[1], pixels.shape[0], name)
    if pixels.dtype != np.uint8:
        colours = 3 if pixels.shape[2] >= 3 else 1
        planes = [_to_8_bits(pixels[..., :colours], stretch=True)]
        if pixels.shape[2] > colours:
            planes.append(_to_8_bits(pixels[..., colours:], stretch=False))
        pixels = np.concatenate(planes, axis=2)
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    return picture


def _to_8_bits(values: NDArray[np.generic], *, stretch: bool) -> NDArray[np.uint8]:
    """Scale from the usual range that the values fill, or else from the range they do use."""
    rows = max(1, _VALUES_AT_ONCE // values[0].size)
    strips = [slice(top, top + rows) for top in range(0, len(values), rows)]

    def levels_of(strip: slice) -> NDArray[np.floating]:
        return values[strip].astype(np.float64 if values.itemsize > 2 else np.float32)

    low, high = np.inf, -np.inf
    for levels in map(levels_of, strips):
        finite = np.isfinite(levels)
        low = float(levels.min(where=finite, initial=low))
        high = float(levels.max(where=finite, initial=high))
    result = np.zeros(values.shape, np.uint8)
    if low > high:
        return result
    white = next((top for top in (1, 255, 65535) if high <= top), high)
    if not stretch or low == high or (low >= 0 and high - low >= white / 2):
        low, high = 0, white
    for strip in strips:
        levels = (levels_of(strip) - low) * (255 / (high - low))
        result[strip] = np.nan_to_num(levels, copy=False).clip(0, 255).round()
    return result


def _upright_rgb(picture: Image.Image, name: str, wanted: int | None) -> Image.Image:
    picture.load()  # TIFF and HEIC turn themselves upright here, and drop the tag
    orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
    if picture.mode in _DEEP_MODES:
        picture = _from_array(np.asarray(picture), name)
    if picture.has_transparency_data:
        layer = picture.convert("RGBA")
        picture = Image.new("RGB", layer.size, "white")
        picture.paste(layer, mask=layer)
    elif picture.mode != "RGB":
        picture = picture.convert("RGB")
    # Also a copy, so the caller's own image is never changed.
    picture = picture.reduce(max(1, min(picture.size) // wanted) if wanted else 1)
    picture.info = {}
    if orientation != 1:
        picture.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(picture, in_place=True)
    return picture
