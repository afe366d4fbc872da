"""From a path to layers: a case, a few pictures, or a file of labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.editing.recovery import abandoned
from fuzzyseg.io import formats, names
from fuzzyseg.io.candidates import STATED, Case, CaseInDoubt
from fuzzyseg.io.cases import IsLabels, judge_truths, placed_on_scan, read_scan
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.io.discovery.layouts import is_label_folder
from fuzzyseg.io.images import mark_of, open_image
from fuzzyseg.io.label_files import is_unedited_result, read_labels
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.source import Source, are_different_patients
from fuzzyseg.plugin.opening.remembered import as_remembered
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.layers import TRUTH_NAME, LayerData, case_of, document_layer, scan_layers
from fuzzyseg.plugin.state.tags import Role

_MOST_PICTURES = 64
_REMEMBERED = "These are the series that you chose before; press Series to change them."


@dataclass
class Opened:
    layers: list[LayerData] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def has_scan(self) -> bool:
        return any(kind == "image" for _, _, kind in self.layers)

    @classmethod
    def together(cls, parts: Sequence["Opened"]) -> "Opened":
        layers = [layer for each in parts for layer in each.layers]
        return cls(layers, [note for each in parts for note in each.notes])


def open_paths(
    paths: Sequence[Path], register: bool, hosts: Sequence[OpenCase], reference: str
) -> Opened:
    """A file of labels joins a scan among the `paths`, or else one of the open `hosts`."""
    if len(paths) > 1:
        parts = [_open_path(path, register, (), reference) for path in paths]
        if any(each.has_scan for each in parts):
            return Opened.together(sorted(parts, key=lambda each: not each.has_scan))
    return Opened.together([_open_path(path, register, hosts, reference) for path in paths])


def _open_path(path: Path, register: bool, hosts: Sequence[OpenCase], reference: str) -> Opened:
    path = path.absolute()
    if formats.unwrapped(path).is_file():
        owners = [each.case.name for each in hosts] or [""]
        readings = (names.parse_as_of(each, formats.stem(path)) for each in owners)
        is_truth = any(each.content == names.TRUTH for each in readings)
        if (is_truth or is_label_folder(path.parent)) and not _is_own(path):
            return _labels(path, TRUTH_NAME, Role.TRUTH, hosts)
        if _is_segmentation(path):
            return _labels(path, formats.stem(path), Role.LABELS, hosts)
    cases = find_cases(path)
    if len(cases) == 1:
        try:
            if chosen := as_remembered(cases[0]):
                opened = read_case(chosen, register, reference)
                return Opened(opened.layers, [_REMEMBERED, *opened.notes])
            return read_case(cases[0], register, reference)
        except IsLabels:  # another tool's prediction is often named only after its case
            if path.is_dir():
                raise
            return _labels(path, formats.stem(path), Role.LABELS, hosts)
    if len(cases) > _MOST_PICTURES or not all(case.is_picture for case in cases):
        raise CaseInDoubt(
            f"{path.name} holds {len(cases)} cases; choose one, or step through them on the Cohort "
            "page.",
            cases,
        )
    return _pictures(cases)


def read_case(case: Case, register: bool, reference: str) -> Opened:
    return open_case(case, read_scan(case, register=register, reference=reference))


def open_case(case: Case, scan: Scan, convention: Convention | None = None) -> Opened:
    """Ground truth that cannot be read costs a note, not the scan."""
    notes = [*scan.describe_moves()]
    try:
        truth, refused = judge_truths(case, scan, convention)
        notes += truth.notes if truth else refused.values()
    except InputError as error:
        truth = None
        notes.append(f"The ground truth was not opened: {error}")
    if truth and truth.path and _is_own(truth.path) and not _is_stated(case):
        work = document_layer(truth, formats.stem(truth.path), Role.LABELS, case_of(scan))
        layers = [*scan_layers(scan, None, case), work]
    else:
        layers = scan_layers(scan, truth, case)
    for copy, labels in abandoned(scan):
        name = labels.name.removesuffix(" recovered") + " recovered"
        owner = case_of(scan)
        layers.append(
            document_layer(labels, name, Role.LABELS, owner, is_safe=False, recovered=copy)
        )
        notes.append(f"Edits that were never saved have come back, as '{name}'.")
    return Opened(layers, notes)


def _pictures(cases: Sequence[Case]) -> Opened:
    """The first picture ends up on top, and only it shows."""
    opened = Opened()
    for case in cases:
        try:
            one = open_case(case, read_scan(case))
        except InputError as error:
            opened.notes.append(str(error))
            continue
        for _, arguments, _ in one.layers if opened.layers else ():
            arguments["visible"] = False
        opened.layers[:0] = one.layers
        opened.notes += one.notes
    if not opened.layers:
        raise InputError(opened.notes[0])
    return opened


def _is_own(path: Path) -> bool:
    """Whether fuzzyseg wrote it as a result or as the user's work, whatever its name."""
    if (mark := mark_of(path)) is None:
        return False
    # Older marks do not tell work from truth, and the "seg" of Slicer's suffix says nothing.
    stem = path.name.lower().removesuffix(".seg.nrrd")
    only_by_suffix = stem != path.name.lower() and names.parse(stem).content != names.TRUTH
    return mark.is_work or only_by_suffix or is_unedited_result(path)


def _is_stated(case: Case) -> bool:
    return any(each.why == STATED for each in case.best(names.TRUTH))


def _is_segmentation(path: Path) -> bool:
    try:
        volume = open_image(Source(path))
    except InputError:  # it is something else, or reading it as a scan will say what is wrong
        return False
    return bool(volume.mark or volume.segments)


def _labels(path: Path, name: str, role: Role, hosts: Sequence[OpenCase]) -> Opened:
    """They join the case that their name gives, or else the only one whose grid they fit."""
    labels, fitting = read_labels(path, as_truth=role is Role.TRUTH), []
    scans = [[labels.grid.source, *h.origin.sources.values()] if h.origin else [] for h in hosts]
    if hosts and all(map(are_different_patients, scans)):
        raise InputError(f"By its header, {path.name} is of another patient than any that is open.")
    for host in hosts:
        with suppress(InputError):
            placed = placed_on_scan(labels, host.origin or Scan({}, host.grid, host.case.name))
            fitting.append((host.owns_file(path), host.case, placed))
    owners = [each for each in fitting if each[0]] or fitting
    if len(owners) == 1 and owners[0][0] is not False:
        _, case, placed = owners[0]
        return Opened([document_layer(placed, name, role, case)], list(placed.notes))
    if not any(each[0] is False for each in owners):
        return Opened([document_layer(labels, name, role, None)], list(labels.notes))
    note = f"{path.name} seems to be another case's; to score with it anyway, choose it on Metrics."
    return Opened([document_layer(owners[0][2], formats.stem(path), role, None)], [note])
