"""Whose a layer or a file is, where only its name can tell."""

import re
from pathlib import Path
from typing import Any

from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.io import formats, names
from fuzzyseg.plugin.state.geometry import pixels
from fuzzyseg.plugin.state.tags import CaseKey, tag_of


def is_named_for(path: Path, case: str, scan: Path | None) -> bool | None:
    """Whether a file is this case's, by its name and its place. None if they do not say."""
    own_name = re.compile(rf"(?<![^\W_]){re.escape(case)}(?![^\W_])", re.IGNORECASE)
    if own_name.search(formats.stem(path)):
        return True
    name = names.parse(formats.stem(path))
    known = {*names.words_of(case), *names.words_of(scan.name if scan else "")}
    strangers = set(name.owner + name.numbers) - known
    # A word such as "network" may name a tool, but beside "seg" it names a person.
    if any(name.content == names.TRUTH or not word.isalpha() for word in strangers):
        return False
    if scan is None or not path.is_absolute():
        return None
    if own_name.search(path.parent.name):
        return True
    is_elsewhere = path.parent != scan.parent and case == scan.parent.name
    is_another_case = is_elsewhere and path.parent.parent == scan.parent.parent
    is_named = name.content == names.TRUTH
    return False if is_another_case and (is_named or _has_sequences(path.parent)) else None


def _has_sequences(folder: Path) -> bool:
    volumes = filter(formats.is_volume, folder.glob("*"))
    return any(names.parse(formats.stem(each)).content in SEQUENCE_TITLES for each in volumes)


def name_of(layer: Any) -> names.Name:
    return names.parse(formats.stem(Path(re.sub(r" \[\d+\]$", "", layer.name).replace("/", " "))))


def source_of(layer: Any) -> Path | None:
    tag = tag_of(layer)
    path = (tag and tag.source) or layer.source.path
    return Path(path) if path else None


def foreign_case(layer: Any) -> tuple[CaseKey, str]:
    name, source = name_of(layer), source_of(layer)
    if name.content not in SEQUENCE_TITLES:
        return CaseKey(layer.unique_id.hex, layer.name), UNKNOWN_SEQUENCE
    key = f"{source.parent if source else ''}:{name.case}:{pixels(layer).shape}"
    return CaseKey(key, name.case or "layers"), str(name.content)
