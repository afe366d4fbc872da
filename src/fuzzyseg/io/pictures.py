"""2-D pictures. They are read as they appear on screen, and have no millimetres."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.marks import KEY, Mark

MOST_PIXELS = 64_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP")
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")


def read_picture(path: Path) -> Array:
    with _opened(path) as picture:
        return _grey(ImageOps.exif_transpose(picture))


def read_label_picture(path: Path) -> Array:
    """Like `read_picture`, but a colour palette's indices are the labels."""
    with _opened(path) as picture:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode == "P":
            colors = np.asarray(upright.convert("RGB"))
            if (colors != colors[..., :1]).any():
                return np.array(upright) * (_grey(upright) > 0)
        grey = _grey(upright)
        if not grey.any() and upright.has_transparency_data:  # black paint on a clear sheet
            opacity = np.array(upright.convert("RGBA").getchannel("A"))
            return grey if opacity.all() else opacity
        return grey


def is_lossy(path: Path) -> bool:
    with _opened(path) as picture:
        return picture.format == "JPEG"


def mark_of(path: Path) -> Mark | None:
    with _opened(path) as picture:
        return Mark.parse(picture.info[KEY]) if KEY in picture.info else None


def encode_labels(labels: Array, mark: Mark) -> bytes:
    """A PNG. A plain mask is 0 and 255, so that any viewer shows it."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text(KEY, str(mark))
    pixels = labels * np.uint8(255) if labels.max() <= 1 and mark.convention == "binary" else labels
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", pnginfo=notes)
    return content.getvalue()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = InputError(f"{path.name} claims more than the limit of {MOST_PIXELS:,} pixels.")
    try:
        # Given a path, Pillow scrambles an uncompressed grey TIFF that is to be turned.
        with path.open("rb") as file:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is lower
                picture = Image.open(file, formats=_FORMATS)
            if picture.width * picture.height > MOST_PIXELS:
                raise too_large
            if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1:
                raise InputError(f"{path.name} is a stack of pictures; save a volume as NIfTI.")
            yield picture
    except Image.DecompressionBombError:
        raise too_large from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from None
    except (OSError, SyntaxError) as error:  # Pillow raises SyntaxError for a broken PNG chunk
        cause = "is empty" if not path.stat().st_size else "is damaged, truncated or not a picture"
        raise InputError(f"{path.name} {cause}.") from error


def _grey(picture: Image.Image) -> Array:
    if picture.mode in _DEEP_MODES:
        pixels = np.asarray(picture)
        return pixels.astype(pixels.dtype.newbyteorder("="))
    if picture.has_transparency_data:
        # Transparent pixels can hide any colour, and a scan's background is black.
        black = Image.new("RGBA", picture.size, "black")
        picture = Image.alpha_composite(black, picture.convert("RGBA"))
    return np.array(picture.convert("L"))
