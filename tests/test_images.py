import io
import struct
import sys
import tracemalloc
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from imagecodecs import png_encode
from PIL import ExifTags, Image, ImageOps

from vqakit import VqaError
from vqakit.images import check_image, image_content, image_key, read_image

pillow_heif.register_heif_opener()

FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF"]
CORNERS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.uint8)
PICTURE = Image.fromarray(CORNERS).resize((96, 64), Image.Resampling.NEAREST)
RAMP = np.tile(np.linspace(0, 1, 256), (8, 1))


def saved(picture, kind, **options):
    picture.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def as_tiff(pixels, **options):
    tifffile.imwrite(content := io.BytesIO(), pixels, **options)
    return content.getvalue()


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_picture(kind, tmp_path):
    path = tmp_path / "wrongly named.txt"
    path.write_bytes(saved(PICTURE, kind))
    picture = read_image(path)
    assert picture.mode == "RGB"
    assert difference(picture, PICTURE) < 6


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(kind, orientation):
    tagged = PICTURE.copy()
    exif = tagged.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    upright = read_image(saved(PICTURE, kind, exif=exif.tobytes()))
    assert difference(upright, ImageOps.exif_transpose(tagged)) < 6
    assert read_image(upright).tobytes() == upright.tobytes()


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG")])
def test_other_colour_models(mode, kind):
    assert difference(read_image(saved(PICTURE.convert(mode), kind)), PICTURE) < 6


def test_grey_stays_grey():
    assert read_image(saved(Image.new("L", (4, 4), 90), "PNG")).getpixel((0, 0)) == (90, 90, 90)


@pytest.mark.parametrize(
    "content",
    [
        saved(Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG"),
        saved(Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "WEBP", lossless=True),
        saved(Image.new("LA", (8, 8), (0, 0)), "PNG"),
        saved(Image.new("P", (8, 8), 0), "GIF", transparency=0),
        saved(Image.new("RGB", (8, 8)), "PNG", transparency=(0, 0, 0)),
        png_encode(np.zeros((8, 8, 4), np.uint16)),
    ],
    ids=["png", "webp", "grey", "gif", "colour key", "16-bit"],
)
def test_transparency_lies_on_white(content):
    assert read_image(content).getpixel((3, 3)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 65535, np.uint16),
        (0, 4095, np.uint16),
        (30000, 31000, np.uint16),
        (-1000, 3000, np.int16),
        (0, 1, np.float32),
        (0, 0.01, np.float32),
        (-5, 1e6, np.float32),
    ],
)
@pytest.mark.parametrize("colour", [False, True])
def test_deep_pictures_are_scaled_not_clipped(low, high, dtype, colour):
    pixels = (low + RAMP * (high - low)).astype(dtype)
    pixels = np.dstack([pixels] * 3) if colour else pixels
    sources = [pixels, as_tiff(pixels, photometric="rgb" if colour else "minisblack")]
    if dtype == np.uint16:
        sources.append(png_encode(pixels))
    for source in sources:
        assert difference(np.asarray(read_image(source))[..., 0], RAMP * 255) < 1


def test_a_large_picture_shrinks_but_not_below_the_side_asked_for():
    large = PICTURE.resize((6000, 4000), Image.Resampling.NEAREST)
    for source in (saved(large, "JPEG"), large):
        small = read_image(source, side=384)
        assert 384 <= small.height < 1200
        assert difference(small.resize(PICTURE.size, Image.Resampling.BOX), PICTURE) < 6


def test_the_callers_picture_is_left_alone():
    mine = PICTURE.copy()
    read_image(mine).paste("black", (0, 0, 96, 64))
    assert mine.tobytes() == PICTURE.tobytes()


def huge_png():
    content = bytearray(saved(PICTURE, "PNG"))
    content[16:24] = struct.pack(">II", 12_000, 11_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"image,question\n", "is not an image"),
        (huge_png(), "limit of 120 megapixels"),
    ],
    ids=["missing", "empty", "text", "huge"],
)
def test_bad_files_are_named(content, message, tmp_path):
    path = tmp_path / "photo.jpg"
    if content is not None:
        path.write_bytes(content)
    for function in (read_image, check_image):
        with pytest.raises(VqaError, match=rf"photo\.jpg.*{message}"):
            function(path)
        if content is not None:
            with pytest.raises(VqaError, match=f"The image.*{message}"):
                function(content)


def test_a_check_reads_only_the_header():
    deep = np.random.default_rng(0).integers(0, 4096, (64, 64, 3), np.uint16)
    cut = png_encode(deep)[:1000]
    check_image(cut)
    with pytest.raises(VqaError, match="damaged"):
        read_image(cut)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", FORMATS)
def test_half_a_file_is_refused(kind, photo):
    content = saved(Image.open(photo).reduce(2), kind)
    with pytest.raises(VqaError, match="damaged"):
        read_image(content[: len(content) // 2])


@pytest.mark.parametrize("source", [None, 3, np.zeros((3, 50, 50)), np.zeros((0, 5)), np.zeros(5)])
def test_what_is_no_picture_is_refused(source):
    with pytest.raises(VqaError):
        read_image(source)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 2**32 - 1))
def test_an_array_a_picture_and_a_file_agree(width, height, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    picture = Image.fromarray(pixels)
    for source in (pixels, picture, saved(picture, "PNG")):
        assert np.array_equal(read_image(source), pixels)
    assert image_key(image_content(pixels)) == image_key(image_content(picture))


def test_a_large_deep_picture_is_scaled_as_a_whole_in_little_memory():
    ramp = np.linspace(-1, 1, 2000, dtype=np.float32)[:, None].repeat(2000, axis=1)
    tracemalloc.start()
    picture = read_image(ramp)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(np.asarray(picture)[:, 0, 0] - np.linspace(0, 255, 2000)).max() <= 0.51
    assert peak < 1.5 * ramp.nbytes


def test_a_side_past_the_limit_is_refused():
    with pytest.raises(VqaError, match="pixels a side"):
        read_image(np.zeros((1, 1_000_001), np.uint8))


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/zero")
def test_a_file_without_an_end_is_refused(monkeypatch):
    monkeypatch.setattr("vqakit.images.MAX_FILE_BYTES", 1000)
    with pytest.raises(VqaError, match="over the limit"):
        read_image("/dev/zero")
