"""What a method finds in a scan."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.sequences import SEQUENCE_TITLES

ONLY_THE_MASS = "One picture shows only the whole mass, not its core or enhancing part."
ESTIMATED_CORE = "No enhancing rim outlines the core, so the core is only an estimate."
DOES_NOT_ENHANCE = "The tumour does not enhance."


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
    expected_dice: float | None = None  # the method's own estimate for its first region
    places: Mapping[str, Callable[[], Array]] = field(default_factory=dict)  # masks, by flag

    @property
    def tumor(self) -> Mask:
        """All that was marked."""
        return next(iter(self.regions.values()))

    def turned_back(self, layout: Layout) -> Self:
        """From the layout's axes to the scan's."""
        regions = layout.back_each(self.regions)
        return replace(
            self,
            regions=regions,
            membership=lambda: layout.back(self.membership()),
            places=self.places_moved(layout.back),
        )

    def places_moved(self, move: Callable[[Array], Array]) -> dict[str, Callable[[], Array]]:
        return {flag: partial(lambda own: move(own()), each) for flag, each in self.places.items()}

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


def sequence_notes(given: Collection[str], usable: Collection[str]) -> list[str]:
    """What could not be computed from these sequences."""
    notes = [
        f"{SEQUENCE_TITLES[name]} is constant inside the brain, so it was not used."
        for name in given
        if name not in usable
    ]
    if "t1ce" not in usable:
        notes.append("Without T1ce, the core and the enhancing tumour were not computed.")
    elif "t1" not in usable:
        notes.append("Without T1, blood and fat cannot be told from enhancing tumour.")
    return notes
