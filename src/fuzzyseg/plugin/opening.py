"""From a path to layers: a case, a few pictures, or a file of labels."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import datasets, names
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import CaseFiles, find_cases
from fuzzyseg.io.folders import unwrapped
from fuzzyseg.io.label_files import is_unedited_result, read_labels, written_by_fuzzyseg
from fuzzyseg.pipeline.scan import UNKNOWN_SEQUENCE, Scan
from fuzzyseg.plugin.layers import TRUTH_NAME, LayerData, file_labels_layer, scan_layers
from fuzzyseg.plugin.tags import Role

_MOST_PICTURES = 64
_MOST_LABEL_VALUES = 5


@dataclass
class Opened:
    layers: list[LayerData] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def open_path(path: Path, resample: bool = False) -> Opened:
    path = path.absolute()
    if unwrapped(path).is_file():
        is_truth = names.parse(names.stem(path)).role in names.TRUTH_ROLES
        is_truth = is_truth or datasets.is_label_folder(path.parent)
        if is_truth and not is_unedited_result(unwrapped(path)):
            return _labels(path, TRUTH_NAME, Role.TRUTH)
        if written_by_fuzzyseg(unwrapped(path)):
            return _labels(path, names.stem(path), Role.LABELS)

    cases = find_cases(path)
    if len(cases) == 1:
        scan = read_scan(cases[0], resample=resample)
        if path.is_file() and _looks_like_labels(scan):
            return _labels(path, names.stem(path), Role.LABELS)
        return open_case(cases[0], scan)
    if len(cases) > _MOST_PICTURES or not all(case.is_picture for case in cases):
        first, second = (case.paths[0].name for case in cases[:2])
        raise InputError(
            f"{path.name} holds {len(cases)} cases, or two candidates for one sequence ({first} "
            f"and {second}); open one, or step through them on the Cohort page."
        )
    return _pictures(cases)


def open_case(case: CaseFiles, scan: Scan) -> Opened:
    """Ground truth that cannot be read costs a note, not the scan."""
    try:
        return Opened(scan_layers(scan, read_truth(case, scan)))
    except InputError as error:
        return Opened(scan_layers(scan, None), [f"The ground truth was not opened: {error}"])


def _pictures(cases: list[CaseFiles]) -> Opened:
    """The first picture ends up on top, and only it shows."""
    opened = Opened()
    for case in cases:
        try:
            one = open_case(case, read_scan(case))
        except InputError as error:
            opened.notes.append(str(error))
            continue
        for _, arguments, _ in one.layers:
            arguments["visible"] = not opened.layers
        opened.layers[:0] = one.layers
        opened.notes += one.notes
    if not opened.layers:
        raise InputError(opened.notes[0])
    return opened


def _labels(path: Path, name: str, role: Role) -> Opened:
    return Opened([file_labels_layer(read_labels(unwrapped(path)), name, role, None)])


def _looks_like_labels(scan: Scan) -> bool:
    """Another tool's prediction is often named only after its case."""
    image = scan.sequences.get(UNKNOWN_SEQUENCE)
    if image is None or image.min() != 0:
        return False
    return len(np.unique(image[image != 0][:100_000])) <= _MOST_LABEL_VALUES
