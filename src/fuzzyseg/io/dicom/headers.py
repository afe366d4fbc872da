"""What one DICOM file says of its frames, whether it is classic or enhanced."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from fuzzyseg.core.errors import InputError
from fuzzyseg.pipeline.source import Study

# Real files break many of DICOM's rules harmlessly, and the warnings can quote a patient's name.
warnings.filterwarnings("ignore", module="pydicom|highdicom")

_DAMAGE = (
    *(InvalidDicomError, BytesLengthException, struct.error, EOFError, OSError),
    *(ValueError, TypeError, KeyError, IndexError, AttributeError, RuntimeError),
)
_NO_PIXELS = (pydicom.uid.RawDataStorage, pydicom.uid.MRSpectroscopyStorage)
_MR_IMAGES = (pydicom.uid.MRImageStorage, pydicom.uid.EnhancedMRImageStorage)
# Where an enhanced file keeps what a classic one has at its top level.
_GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "SpacingBetweenSlices": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
    "EffectiveEchoTime": "MREchoSequence",
    "RepetitionTime": "MRTimingAndRelatedParametersSequence",
    "FlipAngle": "MRTimingAndRelatedParametersSequence",
    "InversionTimes": "MRModifierSequence",
    "InversionTime": "MRModifierSequence",
    "InversionRecovery": "MRModifierSequence",
    "FrameType": "MRImageFrameTypeSequence",
    "ComplexImageComponent": "MRImageFrameTypeSequence",
    "AcquisitionContrast": "MRImageFrameTypeSequence",
    "ContrastBolusAgentAdministered": "ContrastBolusUsageSequence",
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
}
_LISTED = [
    Tag(keyword)
    for keyword in (
        *("PatientID", "PatientName", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"),
        *("Modality", "SeriesNumber", "SeriesDescription", "ProtocolName", "ImageType", "Rows"),
        *("Columns", "NumberOfFrames", "SamplesPerPixel", "EchoTime", "ScanningSequence"),
        *("EchoPulseSequence", "EchoPlanarPulseSequence", "ContrastBolusAgent", "SeriesTime"),
        *("SeriesDate", "SOPClassUID", "AngioFlag"),
        *("ContrastBolusVolume", "ContrastBolusTotalDose"),
        *("ContrastBolusIngredient", "ContrastBolusStartTime", "PatientBirthDate"),
        *("PatientIdentityRemoved", "StudyDate", "StudyTime"),
        *("ContrastBolusAgentSequence", "SegmentSequence", "SharedFunctionalGroupsSequence"),
        *("PerFrameFunctionalGroupsSequence", *_GROUPS),
    )
]


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice. Its attributes are looked up by DICOM's keywords."""

    path: Path
    index: int
    header: Any

    def get(self, keyword: str, default: Any = None) -> Any:
        holders = [self.header]
        if (group := _GROUPS.get(keyword)) and "PerFrameFunctionalGroupsSequence" in self.header:
            own = self.header.PerFrameFunctionalGroupsSequence[self.index]
            shared = self.header.get("SharedFunctionalGroupsSequence") or []
            holders[:0] = [item for each in (own, *shared) for item in each.get(group) or []]
        values = (holder.get(keyword) for holder in holders)
        return next((value for value in values if value not in (None, "", [])), default)

    def numbers(self, keyword: str) -> tuple[float, ...]:
        value = self.get(keyword, [])
        return tuple(map(float, value if isinstance(value, MultiValue | list) else [value]))

    def number(self, *keywords: str, default: float = 0.0) -> float:
        """The value of the first of `keywords` that the frame has."""
        return next((value for each in keywords for value in self.numbers(each)), default)

    def words(self, *keywords: str) -> set[str]:
        values = (self.get(keyword, []) for keyword in keywords)
        listed = (each if isinstance(each, MultiValue | list) else [each] for each in values)
        return {str(word).upper() for words in listed for word in words}

    @property
    def patient(self) -> tuple[str, str]:
        """The number and the name, less the padding that DICOM allows a name."""
        return str(self.get("PatientID", "")), str(self.get("PatientName", "")).rstrip("^= ")

    @property
    def study(self) -> Study:
        date, is_marked = None, self.get("PatientIdentityRemoved") == "YES"
        with suppress(ValueError):  # anonymisers blank it, or mangle it
            day = str(self.get("StudyDate") or self.get("SeriesDate", "")).replace(".", "")
            date = datetime.strptime(day, "%Y%m%d")
            time = datetime.strptime(str(self.get("StudyTime", "")).replace(":", "")[:4], "%H%M")
            date = datetime.combine(date, time.time())
        birth, uid = (str(self.get(each, "")) for each in ("PatientBirthDate", "StudyInstanceUID"))
        return Study(*self.patient, birth, is_marked, uid, date)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.header.Rows), int(self.header.Columns)


def read_frames(path: Path, whole: bool = False) -> list[Frame]:
    """A file that holds no image has none. Unless `whole`, only what a listing needs is read."""
    with reading(path):
        # A whole file's pixels stay on disk until they are asked for.
        options = {"defer_size": 4096} if whole else {"specific_tags": _LISTED}
        header = pydicom.dcmread(path, force=True, stop_before_pixels=not whole, **options)
        is_raw = header.get("SOPClassUID") in _NO_PIXELS  # which may still give a size
        if is_raw or not (header.get("Rows") and header.get("Columns")):
            if header.file_meta.get("MediaStorageSOPClassUID") in _MR_IMAGES and not is_raw:
                raise EOFError  # it ends inside its header
            return []
        if "TransferSyntaxUID" not in header.file_meta:
            is_implicit = header.original_encoding[0]
            uids = pydicom.uid.ImplicitVRLittleEndian, pydicom.uid.ExplicitVRLittleEndian
            header.file_meta.TransferSyntaxUID = uids[not is_implicit]
        count = len(header.get("PerFrameFunctionalGroupsSequence") or [None])
        return [Frame(path, index, header) for index in range(count)]


def study_in(path: Path, content: bytes | None = None) -> Study | None:
    """Whose a file is. One that is cut short may still tell."""
    with suppress(InputError), reading(path):
        file = path if content is None else BytesIO(content)
        return Frame(path, 0, pydicom.dcmread(file, force=True, specific_tags=_LISTED)).study
    return None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """pydicom parses lazily, so damage can show at any access."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"The DICOM file {path.name} is damaged or truncated.") from error
