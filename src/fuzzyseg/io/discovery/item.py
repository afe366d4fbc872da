"""The description of one image: what it holds, and whose it is."""

from dataclasses import dataclass
from pathlib import Path

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.sequences import UNKNOWN_SEQUENCE
from fuzzyseg.io import names
from fuzzyseg.io.candidates import Candidate
from fuzzyseg.pipeline.source import Source


@dataclass(frozen=True)
class Item:
    """Items of one `place` can be one case, and their owners decide whether they are."""

    candidate: Candidate
    place: Path  # the folder of the case's scans
    case: str = ""  # its name; empty to take the folder's
    owner: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()  # which may count a scanner's series, or patients
    from_scanner: bool = False
    is_certain: bool = False  # the layout says that `owner` is the whole of the case's identity
    layout: str = ""
    patient: str = ""
    visit: str = ""
    convention: Convention | None = None
    fault: str | None = None


def left_out(path: Path, why: str) -> Item:
    return Item(Candidate(Source(path), None, why), path.parent)


def named(path: Path, name: names.Name, place: Path | None = None) -> Item:
    """Describe an image from its name alone."""
    content, why = name.content or UNKNOWN_SEQUENCE, name.why or "a lone image"
    candidate = Candidate(
        Source(path),
        None if content == names.OTHER else content,
        why,
        name.rank,
        name.doubt,
        drawn_on=name.drawn_on,
        contrast_is_open=content == "t1"
        and not name.doubt
        and names.leaves_contrast_open(path.name),
    )
    return Item(
        candidate, place or path.parent, name.case, name.owner, name.numbers, name.from_scanner
    )


def of_case(candidate: Candidate, place: Path, case: str, layout: str, **facts: object) -> Item:
    """Describe an image whose layout says which case it belongs to."""
    owner = (case.casefold(),)
    return Item(candidate, place, case, owner, is_certain=True, layout=layout, **facts)  # type: ignore[arg-type]
