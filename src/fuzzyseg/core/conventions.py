"""Which label values mean which tissue."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.tissues import REGIONS, TUMOR_TISSUES, Tissue


@dataclass(frozen=True)
class Convention:
    """With no `meanings`, this is the binary convention: any non-zero voxel is tumour."""

    name: str
    meanings: tuple[tuple[int, Tissue], ...] = ()

    @classmethod
    def of(cls, meanings: Mapping[int, Tissue], name: str | None = None) -> Self:
        pairs = tuple(sorted(meanings.items()))
        return cls(name or ",".join(f"{value}={each.value}" for value, each in pairs), pairs)

    @property
    def code(self) -> str:
        """A name that `convention_named` reads, and that is short enough for a NIfTI header."""
        if self.name in CONVENTIONS:
            return self.name
        return ",".join(f"{value}={tissue.value[:2]}" for value, tissue in self.meanings)

    @property
    def regions(self) -> tuple[str, ...]:
        """The regions, of WT, TC and ET, that these labels tell: each needs a label of its own."""
        if self.value(Tissue.TUMOR):
            return ("WT",)
        if self.value(Tissue.NON_ENHANCING):
            return ("WT", "ET") if self.value(Tissue.ENHANCING) else ("WT",)
        return tuple(name for name, region in REGIONS.items() if self.value(region.tissues[0]))

    def regions_scored_by(self, truth: "Convention") -> tuple[str, ...]:
        """Those that both tell. Beside a core alone, a plain mask is taken to outline the core."""
        if shared := tuple(name for name in self.regions if name in truth.regions):
            return shared
        return self.regions[:1] if truth.value(Tissue.TUMOR) else ()

    def of_regions(self, regions: Collection[str]) -> "Convention":
        """Without the labels of tumour that lies outside these regions."""
        kept = {each for name in regions for each in REGIONS[name].tissues}
        pairs = {v: each for v, each in self.meanings if each in kept or each not in TUMOR_TISSUES}
        return self if pairs == self.tissues else convention_of(pairs)

    @property
    def tissues(self) -> dict[int, Tissue]:
        return dict(self.meanings) or {1: Tissue.TUMOR}

    @property
    def has_tissues(self) -> bool:
        """Whether oedema, core and enhancing tumour each have a label."""
        return all(self.value(region.tissues[0]) for region in REGIONS.values())

    def can_hold(self, tissue: Tissue) -> bool:
        """Whether the tissue can be drawn, with every region that it lies in told apart."""
        if tissue not in TUMOR_TISSUES or tissue is Tissue.TUMOR:
            return tissue is Tissue.TUMOR or bool(self.value(tissue))
        widest = list(REGIONS).index(self.regions[0])
        needed = (region.tissues[0] for region in list(REGIONS.values())[widest:])
        return all(map(self.value, (tissue, *needed)))

    def holding(self, tissue: Tissue, usual: "Convention") -> "Convention":
        """This convention if it can hold the tissue, and else one that can hold more."""
        if self.can_hold(tissue):
            return self
        if tissue is Tissue.CAVITY and (self._asides or not self.has_tissues):
            return convention_of(self.tissues | {max(*self.tissues, 3) + 1: tissue})
        wider = BRATS2024 if Tissue.CAVITY in (tissue, *self.tissues.values()) else usual
        if not self._asides:
            return wider
        asides = enumerate((self.tissues[each] for each in self._asides), max(wider.tissues) + 1)
        return convention_of(wider.tissues | dict(asides))

    def keeps_plain(self, tissue: Tissue | None, shows_core: bool) -> bool:
        """Whether the tissue is drawn as plain tumour, since a core unseen would read as none."""
        return tissue is Tissue.EDEMA and self.regions == ("WT",) and not shows_core

    @property
    def _asides(self) -> list[int]:
        """The labels of what is neither tumour nor cavity."""
        return [value for value, each in self.meanings if each in (Tissue.OTHER, Tissue.IGNORE)]

    def translate(self, labels: Array, target: "Convention") -> Array:
        """The same tissues in another convention. Plain tumour becomes its outermost tissue."""
        if target == self:
            return labels
        translated = target.encode(self.masks(labels))
        translated[self.where(labels, Tissue.CAVITY)] = target.value(Tissue.CAVITY)
        for own, theirs in zip(self._asides, target._asides[-len(self._asides) :], strict=False):
            if self.tissues[own] is target.tissues[theirs]:
                translated = np.where(
                    labels == own, np.min_scalar_type(theirs).type(theirs), translated
                )
        return translated

    def value(self, tissue: Tissue) -> int:
        """The label that is written for a tissue, or 0 if it has none."""
        return next((value for value, each in self.tissues.items() if each is tissue), 0)

    def allows(self, values: Collection[int]) -> bool:
        return not self.meanings or set(values) <= {0, *self.tissues}

    def values_of(self, region: str, present: Iterable[int]) -> set[int]:
        """Those of the `present` values that belong to the region."""
        if not self.meanings:
            return set(present) - {0}
        tissues = TUMOR_TISSUES if self.value(Tissue.TUMOR) else REGIONS[region].tissues
        return {value for value in present if self.tissues.get(value) in tissues}

    def mask(self, labels: Array, region: str = "WT") -> Mask:
        """By default, all that is tumour."""
        if not self.meanings:
            return labels != 0
        return _any_of(labels, self.values_of(region, self.tissues))

    def where(self, labels: Array, tissue: Tissue) -> Mask:
        return _any_of(labels, [value for value, each in self.tissues.items() if each is tissue])

    def masks(self, labels: Array) -> dict[str, Mask]:
        """Each region that the labels tell."""
        return {region: self.mask(labels, region) for region in self.regions}

    def encode(self, regions: Mapping[str, Mask]) -> Array:
        """Labels for some regions, given from the outside in. Each is cut to the first."""
        outermost = next(iter(regions.values()))
        labels = np.zeros(outermost.shape, np.uint8)
        for name, mask in regions.items():
            if name in self.regions:
                value = next(filter(None, map(self.value, REGIONS[name].tissues)))
                labels[mask & outermost] = value
        return labels


def _any_of(labels: Array, values: Iterable[int]) -> Mask:
    mask = np.zeros(labels.shape, bool)
    for value in values:
        mask |= labels == value
    return mask


def _numbered(name: str, *tissues: Tissue | None) -> Convention:
    return Convention.of({value: each for value, each in enumerate(tissues, 1) if each}, name)


_ED, _NC, _ET = Tissue.EDEMA, Tissue.CORE, Tissue.ENHANCING
BINARY = Convention("binary")
BRATS2015 = _numbered("brats2015", _NC, _ED, _NC, _ET)
BRATS2018 = _numbered("brats2018", _NC, _ED, None, _ET)
BRATS2023 = _numbered("brats2023", _NC, _ED, _ET)
BRATS2024 = _numbered("brats2024", _NC, _ED, _ET, Tissue.CAVITY)
PED2024 = _numbered("ped2024", _ET, _NC, _NC, _ED)
MSD = _numbered("msd", _ED, _NC, _ET)
HD_GLIO = _numbered("hd-glio", Tissue.NON_ENHANCING, _ET)
CONVENTIONS = {
    each.name: each
    for each in (BRATS2018, BRATS2023, BRATS2024, BRATS2015, PED2024, MSD, HD_GLIO, BINARY)
}


def convention_of(meanings: Mapping[int, Tissue]) -> Convention:
    """The known convention with these meanings, or else a new one."""
    own = Convention.of(meanings)
    return next((each for each in CONVENTIONS.values() if each.tissues == own.tissues), own)
