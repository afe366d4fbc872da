"""The series that the user chose for a case, kept privately for the next time that it opens."""

import hashlib
from contextlib import suppress
from pathlib import Path

import platformdirs

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.source import Source

VERSION = 1
_KIND = "series-choice"
_SAMPLE = 1 << 18  # bytes


def remember(found: Case, chosen: Case) -> None:
    """It is only a convenience, so a failure to write goes unsaid."""
    sources = {name: chosen.images.get(name) for name in SEQUENCE_TITLES} | {TRUTH: chosen.truth}
    with suppress(InputError, OSError):
        digests = {name: source and _digest(source) for name, source in sources.items()}
        write_versioned(file_of(found), _KIND, VERSION, {"sources": digests})


def as_remembered(found: Case) -> Case | None:
    """None unless a choice was made among these very images."""
    with suppress(InputError, OSError, KeyError):
        digests = read_versioned(file_of(found), _KIND, VERSION)["sources"]
        sources = {_digest(each.source): each.source for each in found.candidates}
        return found.stating({name: own and sources[own] for name, own in digests.items()})
    return None


def file_of(found: Case) -> Path:
    name = _hashed(sorted(_digest(each.source) for each in found.candidates))
    return platformdirs.user_state_path("fuzzyseg") / "choices" / f"{name}.json"


def _digest(source: Source) -> str:
    """It holds no name, and changes if the image is replaced."""
    first = source.files[0]
    return _hashed([first.name, source.part, str(len(source.files)), _sample(first)])


def _sample(path: Path) -> str:
    """Its header, and a part from the middle, since a volume's first slices can be empty."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_SAMPLE)
        file.seek(size // 2)
        return hashlib.sha256(start + file.read(_SAMPLE)).hexdigest() + str(size)


def _hashed(parts: list[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]
