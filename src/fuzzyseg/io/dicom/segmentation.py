"""DICOM-SEG: pydicom reads one, and highdicom writes one that refers to its source series."""

import io
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.colors import rgb
from fuzzyseg.core.conventions import Convention, tissue_named
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.io.dicom.headers import Frame, read_frames, reading
from fuzzyseg.io.dicom.series import frames_of, pixels_of
from fuzzyseg.io.dicom.stack import stacked
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.io.volume import Segment, Volume
from fuzzyseg.pipeline.grid import Grid, check_size
from fuzzyseg.pipeline.source import Source

_MARK = f"{KEY}: "
_LONGEST_MARK = 64  # characters, as DICOM's type LO allows
_SERIES_NUMBER = 9001
# Concepts from DICOM's context groups for segmentation.
_ABNORMAL = ("49755003", "SCT", "Morphologically Abnormal Structure")
_BRAIN = ("12738006", "SCT", "Brain")
_CODES = {
    Tissue.EDEMA: ("79654002", "SCT", "Edema"),
    Tissue.CORE: ("6574001", "SCT", "Necrosis"),
    Tissue.ENHANCING: ("C113842", "NCIt", "Enhancing Lesion"),
    Tissue.NON_ENHANCING: ("C81175", "NCIt", "Non-Enhancing Lesion"),
    Tissue.TUMOR: ("108369006", "SCT", "Neoplasm"),
}
# Attributes that DICOM wants present even if empty, and that anonymisers often remove.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName", "PositionReferenceIndicator"),
)


def open_segmentation(source: Source) -> Volume:
    """Open a DICOM-SEG. Each segment is a channel, unless the file is a label map."""
    frames = read_frames(source.path, whole=True)
    with reading(source.path):
        if not frames or "SegmentSequence" not in frames[0].header:
            raise InputError(f"{source.name} is DICOM, but not a segmentation (DICOM-SEG).")
        header = frames[0].header
        storage, slices = stacked(frames, source.name, sparse=True)
        listed = {int(each.SegmentNumber): segment_name(each) for each in header.SegmentSequence}
        is_map, note = header.SegmentationType == "LABELMAP", str(header.get("ContentDescription"))
    listed.pop(0, None)  # a label map may describe its background
    segments = tuple(
        Segment(name, number) if is_map else Segment(name, 1, channel)
        for channel, (number, name) in enumerate(listed.items())
    )
    grid, count = Grid.upright(storage, source=source), 1 if is_map else len(segments)
    check_size(source.name, (*storage.shape, count))

    def read() -> list[Array]:
        with reading(source.path):
            pixels = pixels_of(frames[0])
            if not is_map:
                pixels = pixels > int(header.get("MaximumFractionalValue") or 1) / 2
            stacks = np.zeros((count, *storage.shape[::-1]), pixels.dtype if is_map else np.uint8)
            for frame, index in zip(frames, slices, strict=True):
                number = int(frame.number("ReferencedSegmentNumber"))
                stacks[0 if is_map else list(listed).index(number), index] = pixels[frame.index]
        return [np.ascontiguousarray(grid.to_memory(stack.T)) for stack in stacks]

    mark = Mark.parse(note.removeprefix(_MARK)) if note.startswith(_MARK) else None
    return Volume(grid, count, read, mark, segments)


def source_series(source: Source) -> set[str]:
    """The UIDs of the series that a segmentation was drawn on."""
    with reading(source.path):
        header = read_frames(source.path, whole=True)[0].header
        return {each.SeriesInstanceUID for each in header.get("ReferencedSeriesSequence", [])}


def encode_labels(labels: Array, grid: Grid, mark: Mark, convention: Convention) -> bytes:
    """Make a DICOM-SEG. It names the patient, so that an archive files it with its source."""
    import highdicom

    assert grid.source is not None
    frames = frames_of(grid.source)
    numbers = np.zeros(max(*convention.tissues, int(labels.max())) + 1, np.uint8)
    numbers[1:] = not convention.meanings
    numbers[list(convention.tissues)] = range(1, len(convention.tissues) + 1)
    planes = numbers[grid.to_file(labels).T][stacked(frames, grid.source.name)[1]]
    headers = list({frame.path: frame.header for frame in frames}.values())
    if "PerFrameFunctionalGroupsSequence" in headers[0]:  # one plane for each frame of the file
        own, planes = planes, np.zeros((headers[0].NumberOfFrames, *frames[0].shape), np.uint8)
        planes[[frame.index for frame in frames]] = own
    _complete(frames)
    warnings.filterwarnings("ignore", "The string .* person name")  # it would print the patient's
    note = f"{_MARK}{mark}"
    try:
        segmentation = highdicom.seg.Segmentation(
            headers,
            planes,
            "BINARY",
            _descriptions(convention, is_automatic=bool(mark.checksum)),
            series_instance_uid=highdicom.UID(),
            series_number=_SERIES_NUMBER,
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer="fuzzyseg",
            manufacturer_model_name="fuzzyseg",
            software_versions=version("fuzzyseg"),
            device_serial_number="none",
            content_label="RESEARCH_ONLY",
            content_description=note if len(note) <= _LONGEST_MARK else None,
            series_description="fuzzyseg tumour, for research only",
            omit_empty_frames=False,
        )
    except (AttributeError, KeyError, ValueError) as error:
        raise InputError(f"No DICOM-SEG can refer to {grid.source.name}: {error}") from None
    segmentation.ContentQualification = "RESEARCH"
    content = io.BytesIO()
    segmentation.save_as(content, enforce_file_format=True)
    return content.getvalue()


def segment_name(segment: Any) -> str:
    """The label, and the coded type for a label that says nothing, such as "Segment 1"."""
    coded = segment.get("SegmentedPropertyTypeCodeSequence") or [{}]
    label = str(segment.get("SegmentLabel", ""))
    return label if tissue_named(label) else f"{label} {coded[0].get('CodeMeaning', '')}"


def _complete(frames: list[Frame]) -> None:
    """Add to the source's headers, in memory, what highdicom needs and exports often lack."""
    import highdicom
    from pydicom import Dataset

    space = frames[0].get("FrameOfReferenceUID") or highdicom.UID()
    for frame in frames:
        frame.header.FrameOfReferenceUID = space
        for keyword in _MAY_BE_EMPTY:
            if keyword not in frame.header:
                setattr(frame.header, keyword, "")
        if "PerFrameFunctionalGroupsSequence" not in frame.header:
            frame.header.SliceThickness = frame.get("SliceThickness", 1)
    header = frames[0].header
    if "PerFrameFunctionalGroupsSequence" in header:
        # highdicom looks for these among the shared groups alone, where Philips has none.
        header.SharedFunctionalGroupsSequence = header.get("SharedFunctionalGroupsSequence") or [
            Dataset()
        ]
        own = header.PerFrameFunctionalGroupsSequence[frames[0].index]
        for keyword in ("PixelMeasuresSequence", "PlaneOrientationSequence"):
            if keyword in own:
                header.SharedFunctionalGroupsSequence[0].add(own[keyword])


def _descriptions(convention: Convention, is_automatic: bool) -> list[Any]:
    import highdicom
    from pydicom.sr.codedict import codes
    from pydicom.sr.coding import Code

    algorithm = highdicom.AlgorithmIdentificationSequence(
        "fuzzyseg", codes.cid7162.ArtificialIntelligence, version("fuzzyseg")
    )
    return [
        highdicom.seg.SegmentDescription(
            number,
            tissue.title.capitalize(),
            Code(*_ABNORMAL),
            Code(*_CODES.get(tissue, _ABNORMAL)),
            "AUTOMATIC" if is_automatic else "SEMIAUTOMATIC",
            algorithm,
            anatomic_regions=[Code(*_BRAIN)],
            display_color=highdicom.color.CIELabColor.from_rgb(*rgb(tissue.color)),
        )
        for number, tissue in enumerate(convention.tissues.values(), 1)
    ]
