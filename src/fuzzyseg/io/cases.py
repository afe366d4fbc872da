"""Reading a case that has been found: its scan and, separately, its ground truth."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BRATS2023, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.preprocessing.background import constant_background, differs, sparse_copy
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.io import formats
from fuzzyseg.io.candidates import STATED, Candidate, Case, CaseInDoubt
from fuzzyseg.io.contrast import with_contrast_judged
from fuzzyseg.io.images import mark_of, open_image
from fuzzyseg.io.label_files import is_unedited_result, read_labels
from fuzzyseg.io.names import TRUTH
from fuzzyseg.io.volume import Volume
from fuzzyseg.pipeline.align import aligned, onto_scan, with_reference
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.prepare import find_brain
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.source import Source, are_different_patients

_MOST_LABEL_VALUES = 6  # a background and five labels
_LARGEST_SHARE = 0.6  # of the brain; "labels" that cover more are the brain's own
_LARGEST_TUMOR = 500_000.0  # mm³; the largest in BraTS have 360 mL, and white matter alone more
_SURELY_SMALL = 0.1  # of the image's foreground; below this, the brain need not be found


class IsLabels(InputError):
    """A file that was taken for a scan."""


class _NotATruth(InputError):
    """Labels that were taken for a case's truth, but whose content shows that they are not."""


class Sequences(NamedTuple):
    """A case's sequences as their files have them, in the order of SEQUENCE_TITLES."""

    case: Case  # with any T1 judged by its voxels
    volumes: dict[str, Volume]
    images: list[Array]

    def as_scan(self, register: bool = True, reference: str | None = None) -> Scan:
        case = self.case
        scan = scan_of(self.volumes, self.images, register, case.case_id)
        if reference and reference in scan.sequences:
            scan = with_reference(scan, reference)
        own = case.convention if case.convention and case.convention.has_tissues else BRATS2023
        return replace(scan, convention=own, sources=case.images, patient=case.patient)


def read_scan(case: Case, *, register: bool = True, reference: str | None = None) -> Scan:
    """The sequences on the grid of `reference` if the case has it, or else of the first.

    Without `register`, their headers are trusted.
    """
    return read_sequences(case).as_scan(register, reference)


def read_sequences(case: Case) -> Sequences:
    if (case := with_contrast_judged(case)).question:
        raise CaseInDoubt(case.question, [case])
    sources = case.images
    if are_different_patients(sources.values()):
        raise InputError("By their headers, these series are of different patients.")
    # A stack is read once, however many sequences it holds.
    files = {_file_of(source): source for source in reversed(sources.values())}
    opened = dict(zip(files, in_parallel(_read, files.values()), strict=True))
    volumes = {name: opened[_file_of(source)][0] for name, source in sources.items()}
    images = [_channel(*opened[_file_of(source)], source) for source in sources.values()]
    return Sequences(case, volumes, images)


def scan_of(
    volumes: Mapping[str, Volume], images: list[Array], register: bool, case_id: str = "scan"
) -> Scan:
    """`volumes` and their `images` are in the order of SEQUENCE_TITLES."""
    grids = {name: volume.grid for name, volume in volumes.items()}
    flags = [flag.format(SEQUENCE_TITLES[name]) for name in volumes for flag in volumes[name].flags]
    sequences = dict(zip(volumes, images, strict=True))
    scan = Scan(sequences, next(iter(grids.values())), case_id, flags=tuple(flags))
    return aligned(scan, grids, register)


def read_truth(case: Case, scan: Scan, convention: Convention | None = None) -> LabelMap | None:
    """Read the truth onto the scan's grid. None if there is none, or it outlines no tumour."""
    return judge_truths(case, scan, convention)[0]


def judge_truths(
    case: Case, scan: Scan, convention: Convention | None = None
) -> tuple[LabelMap | None, dict[Source, str]]:
    """The truth, and the candidates that their content rules out, each with the reason.

    `convention` counts unless the case's own row states one.
    """
    refused: dict[Source, str] = {}
    while best := (case := case.without(refused)).best(TRUTH):
        truths = []
        for candidate in best:
            # What fuzzyseg recorded in a correction counts over an option for the whole cohort.
            is_own = candidate.why == STATED and mark_of(candidate.source.path)
            stated = case.stated_convention or (None if is_own else convention)
            try:
                truths.append(_truth(candidate, scan).following(stated))
            except _NotATruth as error:
                if candidate.why == STATED:
                    raise
                refused[candidate.source] = str(error)
        if truths and (question := case.without(refused).question_about(TRUTH)):
            raise InputError(f"{question} Choose one in a table of cases.")
        if truths:
            return truths[0], refused
    return None, refused


def checked(case: Case) -> Case:
    """Read a case, to find a scan that is a mask, a truth that is none, and its convention."""
    if (case := with_contrast_judged(case)).question:
        return case
    try:
        if case.primary.frames and not case.truth:  # DICOM's headers tell enough
            for source in case.images.values():
                open_image(source)
            return case
        scan = read_scan(case, register=False)
    except InputError as error:
        return replace(case, fault=str(error))
    try:
        truth, refused = judge_truths(case, scan)
        case = case.without(refused)
        return replace(case, stated_convention=truth.convention() if truth else None)
    except InputError as error:
        return replace(case, truth_fault=str(error))


def _truth(candidate: Candidate, scan: Scan) -> LabelMap:
    path = candidate.source.path
    if is_unedited_result(path):
        raise _NotATruth(f"{path.name} is an unedited result of fuzzyseg, not ground truth.")
    labels = placed_on_scan(read_labels(path, as_truth=True), scan, candidate.drawn_on)
    if labels.candidates and not any(each.regions for each in labels.candidates):
        raise _NotATruth(f"None of the labels of {path.name} is a tumour's.")
    if not labels.segment_names and _fills_brain(labels, scan):
        raise _NotATruth(f"{path.name} fills most of the brain, so it is no tumour's ground truth.")
    return labels


def placed_on_scan(labels: LabelMap, scan: Scan, drawn_on: str | None = None) -> LabelMap:
    """Labels on the scan's grid. A DICOM-SEG says which series it was drawn on, and whose it is."""
    if are_different_patients([labels.grid.source, *scan.sources.values()]):
        raise InputError(f"By their headers, {labels.name} and the scan are of different patients.")
    referenced = labels.path and _referenced(Source(labels.path), scan)
    return onto_scan(labels, scan, drawn_on or referenced or None)


def looks_like_labels(image: Array) -> bool:
    """Whether an image has only a few values. A constant one is no mask, but a fault of its own."""
    if len(np.unique(sparse_copy(np.atleast_3d(image)))) > _MOST_LABEL_VALUES:
        return False
    return 1 < len(np.unique(image)) <= _MOST_LABEL_VALUES


def _file_of(source: Source) -> object:
    return source if source.frames else source.path


def _read(source: Source) -> tuple[Volume, list[Array]]:
    volume = open_image(source)
    if volume.segments:
        raise IsLabels(f"{source.name} is a segmentation and not a scan.")
    if volume.count > 1 and not source.part:
        raise InputError(
            f"{source.name} is a time series or a stack of {volume.count} volumes; if they are "
            "sequences, say which is which with --channels, or in a dataset.json beside it."
        )
    return volume, volume.read()


def _channel(volume: Volume, channels: list[Array], source: Source) -> Array:
    is_channel = bool(source.part and not source.frames)
    if is_channel and not (source.part.isdecimal() and int(source.part) < volume.count):
        raise InputError(f"{source.path.name} has no channel {source.part}; they count from 0.")
    image = channels[int(source.part) if is_channel else 0]
    if volume.mark or looks_like_labels(image):
        raise IsLabels(f"{source.name} holds only a few values, so it is a mask and not a scan.")
    return image


def _referenced(truth: Source, scan: Scan) -> str | None:
    """The sequence that a DICOM-SEG says it was drawn on."""
    if not scan.moves or formats.is_volume(truth.path) or not formats.is_dicom(truth.path):
        return None
    from fuzzyseg.io.dicom.headers import read_frames
    from fuzzyseg.io.dicom.segmentation import source_series

    drawn_on = source_series(truth)
    for name, source in scan.sources.items():
        if source.frames and read_frames(source.files[0])[0].get("SeriesInstanceUID") in drawn_on:
            return name
    return None


def _fills_brain(labels: LabelMap, scan: Scan) -> bool:
    marked, image = labels.labels != 0, np.atleast_3d(scan.sequences[scan.primary])
    for each in labels.candidates[:1]:
        marked = each.mask(labels.labels)
    sample = sparse_copy(image)
    foreground = differs(sample, constant_background(sample)).mean()
    size, voxel = np.count_nonzero(marked), math.prod(scan.grid.spacing or (0,))
    if size < _SURELY_SMALL * foreground * marked.size and size * voxel < _LARGEST_TUMOR:
        return False
    brain = find_brain(scan)
    covered = np.count_nonzero(brain & marked)
    is_huge = marked.ndim == 3 and covered * voxel > _LARGEST_TUMOR
    return bool(is_huge or covered > _LARGEST_SHARE * np.count_nonzero(brain))
