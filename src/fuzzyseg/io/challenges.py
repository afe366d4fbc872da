"""The names that public brain-tumour collections give their cases, and what those settle."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fuzzyseg.core import conventions
from fuzzyseg.core.conventions import BINARY, BRATS2018, BRATS2023, BRATS2024, PED2024, Convention
from fuzzyseg.io import formats


class Collection(NamedTuple):
    title: str
    case: str  # a pattern with the groups `patient` and, if there are several, `visit`
    truth: str  # a pattern for what follows the case's name in the collection's own truth
    conventions: tuple[Convention, ...]
    challenge: str = "glioma"


class Known(NamedTuple):
    """A case of a collection."""

    collection: Collection
    case: str
    patient: str
    visit: str


def _brats(code: str, visit: str = r"\d{3}") -> str:
    return rf"(?P<patient>BraTS-{code}-\d{{5}})-(?P<visit>{visit})"


_SEG = "[-_]seg"
COLLECTIONS = (
    Collection("BraTS 2024 glioma", _brats("GLI", r"1\d\d"), _SEG, (BRATS2024,)),
    Collection("BraTS metastases", _brats("MET"), _SEG, (BRATS2023, BRATS2024), "metastases"),
    Collection("BraTS meningioma", _brats("MEN"), _SEG, (BRATS2023,), "meningioma"),
    Collection("BraTS paediatric", _brats("PED"), _SEG, (BRATS2023, PED2024)),
    Collection("BraTS 2023", _brats("[A-Z]{3}"), _SEG, (BRATS2023, BRATS2024)),
    Collection("BraTS GoAT", r"(?P<patient>BraTS-GoAT-\d{5})", _SEG, (BRATS2023,)),
    Collection(
        "BraTS MEN-RT",
        r"(?P<patient>BraTS-MEN-RT-\d{4})-(?P<visit>\d)",
        "_gtv",
        (BINARY,),
        "meningioma",
    ),
    Collection(
        "BraTS 2017–2021",
        r"(?P<patient>(BraTS_?(20)?(1[789]|2[01])|FeTS(20)?2[12])_[A-Z\d]+(_[A-Z]{3}(?=_\d))?(_\d+)*)",
        _SEG,
        (BRATS2018,),
    ),
    Collection("Decathlon", r"(?P<patient>BRATS_\d{3})(?!\d)", "", (conventions.MSD,)),
    Collection(
        "UCSF-PDGM",
        r"(?P<patient>UCSF-PDGM-\d{3,4})(_(?P<visit>FU\d+d))?",
        "_tumor_segmentation",
        (BRATS2018,),
    ),
    Collection("UPENN-GBM", r"(?P<patient>UPENN-GBM-\d{5})_(?P<visit>\d\d)", "_segm", (BRATS2018,)),
    Collection("BraTS 2013–2015", r"VSD\.Brain", r"_3more\..*OT.*", (conventions.BRATS2015,)),
)
_MATCHERS: list[tuple[Collection, Callable[[str], re.Match[str] | None]]] = [
    (each, re.compile(each.case, re.IGNORECASE).match) for each in COLLECTIONS
]


def known_case(name: str) -> Known | None:
    """The collection's case that a name starts with."""
    for collection, match in _MATCHERS:
        if found := match(name):
            parts = found.groupdict()
            return Known(collection, found[0], parts.get("patient") or "", parts.get("visit") or "")
    return None


def official_truth(path: Path) -> Collection | None:
    """The collection whose own ground truth has this very name."""
    name = formats.stem(path)
    if (known := known_case(name)) is None:
        return None
    collection = known.collection
    if not re.fullmatch(collection.truth, name[len(known.case) :], re.IGNORECASE):
        return None
    return in_year_of(path, collection)


def in_year_of(path: Path, collection: Collection) -> Collection:
    """Both years of the paediatric challenge use the same names, so only a folder tells."""
    if PED2024 in collection.conventions:
        years = set(re.findall(r"brats[^/\\]*?202([345])", str(path.parent), re.IGNORECASE))
        if years == {"3"} or (years and "3" not in years):
            return collection._replace(conventions=(BRATS2023 if "3" in years else PED2024,))
    return collection
