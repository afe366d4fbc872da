"""What the tumour finders take and give."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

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

    @classmethod
    def nothing(
        cls, shape: tuple[int, ...], has_parts: bool, notes: Iterable[str], flags: Iterable[str]
    ) -> Self:
        """`has_parts` says whether the sequences could have shown a core and an enhancing part."""
        core, enhancing = (np.zeros(shape, bool) if has_parts else None for _ in range(2))
        membership = partial(np.zeros, shape, np.float32)
        return cls(np.zeros(shape, bool), core, enhancing, membership, tuple(notes), tuple(flags))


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
