"""Which label values mean which tissue."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tissues import REGIONS, Tissue

# What data sets, editors and users call each tissue. The first that fits decides.
_WORDS = {
    Tissue.IGNORE: r"\big(nored?)?\b",
    Tissue.CAVITY: r"cavity|resection|\b(rc|ca)\b",
    Tissue.NON_ENHANCING: r"edema\W+(or|and)\W+non|\bun(enhanced)?\b",
    Tissue.EDEMA: r"edema|hyperintens|\b(snfh|ed)\b",
    Tissue.CORE: r"(non|\bun|\bnot?|without).?(contrast.)?enh|necro|cyst|"
    r"\b(core|co|netc?|ncr|cc|tc)\b",
    Tissue.ENHANCING: r"enhanc|\b(et|en)\b",
    Tissue.OTHER: r"^(other|ot|not tumou?r|background)$",
    Tissue.TUMOR: r"tumou?r|neoplasm|lesion|glioma|\b(tu|wt|gtv|mass)\b",
}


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
        """The regions, of WT, TC and ET, that these labels can tell apart."""
        tissues = set(self.tissues.values())
        if Tissue.TUMOR in tissues:
            return ("WT",)
        return ("WT", "ET") if Tissue.NON_ENHANCING in tissues else tuple(REGIONS)

    @property
    def tissues(self) -> dict[int, Tissue]:
        return dict(self.meanings) or {1: Tissue.TUMOR}

    @property
    def has_tissues(self) -> bool:
        """Whether oedema, core and enhancing tumour each have a label."""
        return all(self.value(region.tissues[0]) for region in REGIONS.values())

    def value(self, tissue: Tissue) -> int:
        """The label that is written for a tissue, or 0 if it has none."""
        return next((value for value, each in self.tissues.items() if each is tissue), 0)

    def allows(self, values: Collection[int]) -> bool:
        return not self.meanings or set(values) <= {0, *self.tissues}

    def values_of(self, region: str, present: Iterable[int]) -> set[int]:
        """Those of the `present` values that belong to the region."""
        if not self.meanings:
            return set(present) - {0}
        return {value for value in present if self.tissues.get(value) in REGIONS[region].tissues}

    def mask(self, labels: Array, region: str = "WT") -> Mask:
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
            labels[mask & outermost] = next(filter(None, map(self.value, REGIONS[name].tissues)))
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


def tissue_named(text: str) -> Tissue | None:
    plain = text.casefold().replace("_", " ").strip()
    return next((tissue for tissue, words in _WORDS.items() if re.search(words, plain)), None)


def convention_of(meanings: Mapping[int, Tissue]) -> Convention:
    """The known convention with these meanings, or else a new one."""
    own = Convention.of(meanings)
    return next((each for each in CONVENTIONS.values() if each.tissues == own.tissues), own)


def convention_named(name: str) -> Convention:
    """A known convention, or a mapping such as "1=edema,2=core,3=enhancing,4=ignore"."""
    if known := CONVENTIONS.get(name.strip().casefold()):
        return known
    if "=" not in name:
        raise InputError(
            f"There is no convention '{name}'; choose from {', '.join(CONVENTIONS)}, or give a "
            "mapping such as 1=edema,2=core,3=enhancing."
        )
    meanings: dict[int, Tissue] = {}
    for pair in filter(str.strip, re.split("[,;]", name)):
        value, _, word = (part.strip() for part in pair.partition("="))
        tissue = tissue_named(word)
        if not value.isdecimal() or not 0 < int(value) < 256 or tissue is None:
            words = ", ".join(each.value for each in Tissue)
            raise InputError(f"'{pair}' must be a label from 1 to 255, =, and one of {words}.")
        if meanings.setdefault(int(value), tissue) is not tissue:
            raise InputError(f"'{name}' gives the label {value} two meanings.")
    return convention_of(meanings)


def convention_from_names(names: Mapping[str, Collection[int]]) -> Convention | None:
    """Read a convention from its labels' or regions' names. None if one is unknown."""
    named = [(tissue_named(name), values) for name, values in names.items() if values]
    tumor = {value for tissue, values in named if tissue is not Tissue.IGNORE for value in values}
    meanings: dict[int, Tissue] = {}
    for tissue, values in sorted(named, key=lambda pair: -len(pair[1])):  # inner regions last
        if len(tumor) == 1 and tissue not in (Tissue.IGNORE, Tissue.CAVITY, Tissue.OTHER):
            tissue = Tissue.TUMOR
        elif tissue is None:
            return None
        elif tissue is Tissue.TUMOR and len(values) > 1:  # the rest of a whole tumour
            has_core = any(each is Tissue.CORE for each, _ in named)
            tissue = Tissue.EDEMA if has_core else Tissue.NON_ENHANCING
        meanings |= dict.fromkeys(values, tissue)
    if list(meanings.values()) == [Tissue.TUMOR]:
        return BINARY
    if Tissue.EDEMA not in meanings.values() and not any("necro" in n.casefold() for n in names):
        # With no label for oedema, "non-enhancing" takes it in, as in HD-GLIO.
        vague = {v for name, values in names.items() if "non" in name.casefold() for v in values}
        meanings |= dict.fromkeys(vague, Tissue.NON_ENHANCING)
    return convention_of(meanings) if meanings else None
