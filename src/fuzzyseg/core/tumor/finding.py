"""What the tumour finders take and give."""

from collections.abc import Callable
from dataclasses import dataclass

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.errors import InputError


@dataclass(frozen=True)
class Clusters:
    """`labels` count from 1, darkest first. The `chosen` clusters are the tumour."""

    labels: Array
    centers: Array
    chosen: tuple[int, ...]


@dataclass(frozen=True)
class Finding:
    """Nested tumour regions. A region that the sequences cannot show is None, not empty.

    `notes` say what was or was not done; `flags` say why the result deserves a look.
    """

    whole: Mask
    core: Mask | None
    enhancing: Mask | None
    membership: Callable[[], Array]
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    clusters: Clusters | None = None


@dataclass(frozen=True)
class Hint:
    """A click (one point) or a scribble (many) that says "tumour" or "not tumour"."""

    tumor: bool
    points: tuple[tuple[int, ...], ...]

    def check_within(self, shape: tuple[int, ...]) -> None:
        for point in self.points:
            if len(point) != len(shape) or not all(
                0 <= at < side for at, side in zip(point, shape, strict=True)
            ):
                raise InputError(
                    f"The hint at {point} lies outside the image, whose shape is {shape}."
                )
