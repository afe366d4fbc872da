"""2-D pictures. They are read as they appear on screen, and have no millimetres."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.io.volume import Volume
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.source import Source

MOST_PIXELS = 64_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP")
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# How far a quarter of the brighter pixels stray from the usual hue, as shares of each colour.
# Grey JPEG files stay under 0.01, small tinted ones reach 0.05, and three sequences 0.2.
_HUE_SPREAD = 0.08
_AVERAGED = (
    "The colour channels of {} differ, and were averaged; if they are sequences, say which, as in "
    "--channels t1,flair,t1ce."
)
# Pillow raises SyntaxError for a broken PNG chunk, and the codecs raise RuntimeError.
_DAMAGE = (OSError, SyntaxError, ValueError, RuntimeError, IndexError, struct.error)


def open_picture(source: Source) -> Volume:
    """Open a picture as grey; or, if a `part` is named, as three colour channels."""
    path = source.path
    pixels, mark = _pixels(path), None
    if _start_of(path).startswith(b"\x89PNG"):
        with _opened(path) as picture:
            mark = Mark.parse(picture.info[KEY]) if KEY in picture.info else None
    grid = Grid(pixels.shape[:2], source=source)
    if source.part:
        channels = list(np.ascontiguousarray(np.moveaxis(np.atleast_3d(pixels), -1, 0)))
        return Volume(grid, len(channels), lambda: channels, mark)
    flags = (_AVERAGED,) if _channels_differ(pixels) else ()
    return Volume(grid, 1, lambda: [_grey(pixels)], mark, flags=flags)


def read_label_picture(path: Path) -> Array:
    """A colour palette's indices are the labels, and so is black paint on a clear sheet."""
    grey = _grey(_pixels(path))
    if _is_deep(path):
        return grey
    with _opened(path) as picture:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode == "P":
            colors = np.asarray(upright.convert("RGB"))
            if (colors != colors[..., :1]).any():
                return np.array(upright) * (grey > 0)
        if not grey.any() and upright.has_transparency_data:
            opacity = np.array(upright.convert("RGBA").getchannel("A"))
            return grey if opacity.all() else opacity
        return grey


def is_lossy(path: Path) -> bool:
    return _start_of(path).startswith(b"\xff\xd8")


def encode_labels(labels: Array, mark: Mark) -> bytes:
    """A PNG. A plain mask is 0 and 255, so that any viewer shows it."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text(KEY, str(mark))
    pixels = labels * np.uint8(255) if labels.max() <= 1 and mark.convention == "binary" else labels
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", pnginfo=notes)
    return content.getvalue()


def encode_grey(image: Array) -> bytes:
    """A PNG of 8 bits, or of 16 if the values need them."""
    pixels = (
        np.rint(image, dtype=float)
        .clip(0, 65535)
        .astype(np.uint8 if image.max() < 256 else np.uint16)
    )
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return content.getvalue()


def _pixels(path: Path) -> Array:
    """(rows, columns) or (rows, columns, 3), as they appear on screen."""
    if _is_deep(path):
        with _reading(path):
            return _deep_pixels(path)
    with _opened(path) as picture:
        picture = ImageOps.exif_transpose(picture)
        if picture.mode in _DEEP_MODES:
            pixels = np.asarray(picture)
            return pixels.astype(pixels.dtype.newbyteorder("="))
        if picture.has_transparency_data:
            # Transparent pixels can hide any colour, and a scan's background is black.
            black = Image.new("RGBA", picture.size, "black")
            picture = Image.alpha_composite(black, picture.convert("RGBA"))
        return np.array(picture if picture.mode == "L" else picture.convert("RGB"))


def _is_deep(path: Path) -> bool:
    """Whether it has more than 8 bits a sample in a form that Pillow would misread."""
    start = _start_of(path)
    if start.startswith(b"\x89PNG"):
        return start[24:25] == b"\x10" and start[25:26] != b"\0"  # 16 bits, and not plain grey
    if start[:2] not in (b"II", b"MM"):
        return False
    import tifffile

    with _reading(path), tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        _check_size(path, page.imagewidth * page.imagelength, len(tiff.pages))
        return bool(page.bitspersample > 8)


def _deep_pixels(path: Path) -> Array:
    import imagecodecs
    import tifffile

    orientation, has_alpha = 1, False
    if _start_of(path).startswith(b"\x89PNG"):
        with _opened(path):  # for its limits
            pixels = imagecodecs.png_decode(path.read_bytes())
        has_alpha = pixels.shape[-1] in (2, 4)
    else:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            if page.samplesperpixel > 4 or page.dtype is None or page.dtype.kind not in "uif":
                raise InputError(f"{path.name} is neither a grey nor a colour picture.")
            pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
            orientation = int(page.tags.valueof("Orientation", 1))
            has_alpha = page.samplesperpixel in (2, 4)
            if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                pixels = np.nanmax(pixels) - pixels.astype(np.float32)
    if has_alpha:
        pixels = (pixels[..., :-1] * (pixels[..., -1:] > 0)).squeeze()
    # EXIF's eight orientations: the last four swap the axes, and then each flips none, one or both.
    pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    pixels = np.flip(pixels, ((), (1,), (0, 1), (0,))[(orientation - 1) % 4])
    return np.ascontiguousarray(pixels, np.float32 if pixels.dtype.kind == "f" else None)


def _grey(pixels: Array) -> Array:
    if pixels.ndim == 2:
        return pixels
    if pixels.dtype == np.uint8:
        return np.array(Image.fromarray(pixels).convert("L"))
    return (pixels * LUMA).sum(axis=-1, dtype=np.float32)


def _channels_differ(pixels: Array) -> bool:
    """True of three sequences, but not of a tint, coloured lettering or JPEG's noise."""
    if pixels.ndim == 2:
        return False
    colors = np.nan_to_num(pixels.reshape(-1, 3)[:: pixels.size // 300_000 + 1].astype(float))
    colors = colors[colors.sum(axis=1) > colors.sum(axis=1).mean()]
    totals = colors.sum(axis=1, keepdims=True)
    if not totals.size or totals.min() <= 0:
        return False
    hues = colors / totals
    off_hue = np.abs(hues - np.median(hues, axis=0)).sum(axis=1)
    return bool(np.quantile(off_hue, 0.75) > _HUE_SPREAD)


def _start_of(path: Path) -> bytes:
    with _reading(path), path.open("rb") as file:
        return file.read(32)


def _check_size(path: Path, pixels: int, pages: int = 1) -> None:
    if pixels > MOST_PIXELS:
        raise InputError(f"{path.name} claims more than the limit of {MOST_PIXELS:,} pixels.")
    if pages > 1:
        raise InputError(f"{path.name} is a stack of pictures; save a volume as NIfTI.")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    # Given a path, Pillow scrambles an uncompressed grey TIFF that is to be turned.
    with _reading(path), path.open("rb") as file:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is lower
            picture = Image.open(file, formats=_FORMATS)
        _check_size(path, picture.width * picture.height)
        yield picture


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        _check_size(path, MOST_PIXELS + 1)
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from None
    except _DAMAGE as error:
        cause = "is empty" if not path.stat().st_size else "is damaged, truncated or not a picture"
        raise InputError(f"{path.name} {cause}.") from error
