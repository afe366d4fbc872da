"""Which label values mean which tissue."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.errors import InputError


@dataclass(frozen=True)
class Convention:
    """With no tissue values, this is the binary convention: any non-zero voxel is tumour."""

    name: str
    edema: int = 0
    necrosis: int = 0
    enhancing: int = 0
    cavity: int = 0

    @property
    def regions(self) -> tuple[str, ...]:
        return ("WT", "TC", "ET") if self.edema else ("WT",)

    @property
    def tissues(self) -> dict[int, str]:
        named = {
            self.edema: "oedema",
            self.necrosis: "necrotic or non-enhancing core",
            self.enhancing: "enhancing tumour",
            self.cavity: "resection cavity",
        }
        return {value: named[value] for value in sorted(named) if value} or {1: "tumour"}

    def allows(self, values: Collection[int]) -> bool:
        return not self.edema or set(values) <= {0, *self.tissues}

    def values_of(self, region: str, present: Iterable[int]) -> set[int]:
        """Those of the `present` values that belong to the region."""
        if not self.edema:
            return set(present) - {0}
        nested = (self.enhancing, self.necrosis, self.edema)
        return set(present) & set(nested[: 3 - self.regions.index(region)])

    def mask(self, labels: Array, region: str = "WT") -> Mask:
        if not self.edema:
            return labels != 0
        mask = np.zeros(labels.shape, bool)
        for value in self.values_of(region, self.tissues):
            mask |= labels == value
        return mask

    def encode(self, whole: Mask, core: Mask, enhancing: Mask) -> Array:
        labels = whole * np.uint8(self.edema)
        labels[whole & core] = self.necrosis
        labels[whole & enhancing] = self.enhancing
        return labels


BINARY = Convention("binary")
BRATS2018 = Convention("brats2018", edema=2, necrosis=1, enhancing=4)
BRATS2023 = Convention("brats2023", edema=2, necrosis=1, enhancing=3)
BRATS2024 = Convention("brats2024", edema=2, necrosis=1, enhancing=3, cavity=4)
MSD = Convention("msd", edema=1, necrosis=2, enhancing=3)
CONVENTIONS = {each.name: each for each in (BRATS2018, BRATS2023, BRATS2024, MSD, BINARY)}


def convention_named(name: str) -> Convention:
    if name not in CONVENTIONS:
        raise InputError(f"There is no convention '{name}'; choose from {', '.join(CONVENTIONS)}.")
    return CONVENTIONS[name]
