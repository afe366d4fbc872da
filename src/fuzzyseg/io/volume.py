"""What every format's reader gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fuzzyseg.core.arrays import Array
from fuzzyseg.io.marks import Mark
from fuzzyseg.pipeline.grid import Grid


class Segment(NamedTuple):
    """A named label. Segments that overlap lie in different channels."""

    name: str
    value: int
    channel: int = 0


@dataclass(frozen=True)
class Volume:
    """An image whose header has been read and checked, and whose voxels have not."""

    grid: Grid
    count: int  # of channels, or of volumes along a fourth axis
    read: Callable[[], list[Array]]  # each of them, C-contiguous and in the in-memory orientation
    mark: Mark | None = None  # what fuzzyseg noted, if it wrote the file
    segments: tuple[Segment, ...] = ()
    flags: tuple[str, ...] = ()  # with {} where the image is to be named
