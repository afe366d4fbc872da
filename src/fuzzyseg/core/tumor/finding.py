"""What a method finds in a scan."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Mask


@dataclass(frozen=True)
class Clusters:
    """`labels` count from 1, darkest first. The `chosen` clusters are the tumour."""

    labels: Array
    centers: Array
    chosen: tuple[int, ...]


@dataclass(frozen=True)
class Finding:
    """A mask for each region, from the outside in. One that was not assessed is absent.

    `notes` say what was or was not done; `flags` say why the result deserves a look.
    """

    regions: dict[str, Mask]
    membership: Callable[[], Array]
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    clusters: Clusters | None = None

    @property
    def tumor(self) -> Mask:
        """All that was marked."""
        return next(iter(self.regions.values()))

    @classmethod
    def nothing(
        cls,
        shape: tuple[int, ...],
        regions: Iterable[str],
        notes: Iterable[str],
        flags: Iterable[str],
    ) -> Self:
        """`regions` are those that the sequences could have shown."""
        masks = {name: np.zeros(shape, bool) for name in regions}
        return cls(masks, partial(np.zeros, shape, np.float32), tuple(notes), tuple(flags))
