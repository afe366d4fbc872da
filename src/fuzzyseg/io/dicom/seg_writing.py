"""Writing a DICOM-SEG. It names the patient, so that an archive files it with its source.

highdicom refuses many headers that we can read. So it is given one tidy stand-in for each slice,
and its references are then pointed at the real slices.
"""

import io
import warnings
from importlib.metadata import version
from typing import Any

import highdicom
import numpy as np
from pydicom import Dataset, config, datadict, valuerep
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.colors import rgb
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.io.dicom.headers import Frame
from fuzzyseg.io.dicom.segmentation import MARK_PREFIX
from fuzzyseg.io.dicom.series import frames_of
from fuzzyseg.io.dicom.stack import stacked
from fuzzyseg.io.marks import Mark
from fuzzyseg.pipeline.grid import LPS_TO_RAS, Grid

_LONGEST_MARK = 64  # characters, as DICOM's type LO allows
_SERIES_NUMBER = 9001
_CODES = {
    Tissue.EDEMA: codes.SCT.Edema,
    Tissue.CORE: codes.NCIt.NonEnhancingLesion,  # which need not be necrosis
    Tissue.ENHANCING: codes.NCIt.EnhancingLesion,
    Tissue.NON_ENHANCING: codes.NCIt.NonEnhancingLesion,
    Tissue.TUMOR: codes.SCT.Neoplasm,
    Tissue.CAVITY: codes.SCT.MorphologicallyAbnormalStructure,
}
# DICOM wants the first present even if empty, and the others only if they are known.
_ALWAYS = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName", "PositionReferenceIndicator"),
)
_IF_KNOWN = ("IssuerOfPatientID", "PatientAge", "StudyDescription")
_PARSERS = {"DA": valuerep.DA, "TM": valuerep.TM}


def encode_labels(
    labels: Array, grid: Grid, mark: Mark, convention: Convention, is_drawn: bool
) -> bytes:
    """`is_drawn` says that no method had a part in the labels."""
    assert grid.source is not None
    frames = frames_of(grid.source)
    numbers = np.zeros(max(*convention.tissues, int(labels.max())) + 1, np.uint8)
    numbers[1:] = not convention.meanings
    numbers[list(convention.tissues)] = range(1, len(convention.tissues) + 1)
    sources = _stand_ins(dict(zip(stacked(frames, grid.source.name)[1], frames, strict=True)), grid)
    made_by = "AUTOMATIC" if mark.checksum else "MANUAL" if is_drawn else "SEMIAUTOMATIC"
    warnings.filterwarnings("ignore", "The string .* person name")  # it would print the patient's
    note = f"{MARK_PREFIX}{mark}"
    segmentation = highdicom.seg.Segmentation(
        [each for each, _ in sources],
        numbers[grid.to_file(labels).T],
        "BINARY",
        _descriptions(convention, made_by),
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
    _refer_to_real_slices(segmentation, {each.SOPInstanceUID: frame for each, frame in sources})
    segmentation.ContentQualification = "RESEARCH"
    segmentation.save_as(content := io.BytesIO(), enforce_file_format=True)
    return content.getvalue()


def _stand_ins(by_slice: dict[int, Frame], grid: Grid) -> list[tuple[Dataset, Frame | None]]:
    """A classic header for each slice of the grid, with its real frame unless that was lost."""
    assert grid.storage is not None
    first, affine = by_slice[0], LPS_TO_RAS @ grid.storage.affine
    gap = abs(np.linalg.det(affine[:3, :3])) / np.linalg.norm(np.cross(*affine[:3, :2].T))
    shared: dict[str, Any] = {keyword: _valid(first, keyword) for keyword in _ALWAYS}
    shared |= {keyword: value for keyword in _IF_KNOWN if (value := _valid(first, keyword))}
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        shared[keyword] = first.get(keyword) or generate_uid()
    shared |= {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": MRImageStorage,
        "Modality": "MR",
        "Rows": first.shape[0],
        "Columns": first.shape[1],
        "ImageOrientationPatient": _decimals(first.numbers("ImageOrientationPatient")),
        "PixelSpacing": _decimals(first.numbers("PixelSpacing")),
        # Measured, since the source's own tag is often wrong.
        "SliceThickness": _decimals([gap])[0],
        "SpacingBetweenSlices": _decimals([gap])[0],
    }
    made = []
    for index in range(grid.storage.shape[2]):
        frame, header = by_slice.get(index), Dataset()
        place = frame.numbers("ImagePositionPatient") if frame else (affine @ [0, 0, index, 1])[:3]
        header.update(shared)  # type: ignore[arg-type]  # keywords are allowed too
        header.SOPInstanceUID = generate_uid()
        header.ImagePositionPatient = _decimals(place)
        header.ensure_file_meta()
        header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        made.append((header, frame))
    return made


def _valid(frame: Frame, keyword: str) -> str:
    """The value, or "" if an anonymiser has left one that DICOM does not allow."""
    kind = datadict.dictionary_VR(keyword)
    try:
        text = str(frame.get(keyword, ""))
        valuerep.validate_value(kind, text, config.RAISE)
        _PARSERS.get(kind, str)(text)
    except ValueError:
        return ""
    return "" if keyword == "PatientSex" and text not in ("M", "F", "O") else text


def _decimals(values: Any) -> list[str]:
    return [valuerep.format_number_as_ds(round(float(each), 8)) for each in values]


def _refer_to_real_slices(segmentation: Dataset, frames: dict[str, Frame | None]) -> None:
    def reference(frame: Frame) -> Dataset:
        item = Dataset()
        item.ReferencedSOPClassUID = frame.get("SOPClassUID", MRImageStorage)
        item.ReferencedSOPInstanceUID = frame.get("SOPInstanceUID", "")
        return item

    for group in segmentation.PerFrameFunctionalGroupsSequence:
        (item,) = group.DerivationImageSequence[0].SourceImageSequence
        if item.ReferencedSOPInstanceUID not in frames:  # the segments of a slice share one item
            continue
        if (frame := frames[item.ReferencedSOPInstanceUID]) is None:
            group.DerivationImageSequence = []
            continue
        item.update(reference(frame))
        if "PerFrameFunctionalGroupsSequence" in frame.header:
            item.ReferencedFrameNumber = frame.index + 1
    files = {frame.path: frame for frame in frames.values() if frame}.values()
    segmentation.SourceImageSequence = list(map(reference, files))
    series: dict[str, Dataset] = {}
    for frame in files:
        uid = (
            frame.get("SeriesInstanceUID")
            or segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID
        )
        if uid not in series:
            series[uid] = Dataset()
            series[uid].SeriesInstanceUID, series[uid].ReferencedInstanceSequence = uid, []
        series[uid].ReferencedInstanceSequence.append(reference(frame))
    segmentation.ReferencedSeriesSequence = list(series.values())


def _descriptions(convention: Convention, made_by: str) -> list[Any]:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "fuzzyseg", codes.cid7162.ArtificialIntelligence, version("fuzzyseg")
    )
    return [
        highdicom.seg.SegmentDescription(
            number,
            tissue.title.capitalize(),
            codes.SCT.MorphologicallyAbnormalStructure if tissue in _CODES else codes.SCT.Tissue,
            _CODES.get(tissue, codes.SCT.Tissue),
            made_by,
            None if made_by == "MANUAL" else algorithm,
            anatomic_regions=[codes.SCT.Brain],
            display_color=highdicom.color.CIELabColor.from_rgb(*rgb(tissue.color)),
        )
        for number, tissue in enumerate(convention.tissues.values(), 1)
    ]
