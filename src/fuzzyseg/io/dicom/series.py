"""Grouping DICOM files into series by their headers, and reading one."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from os.path import commonpath
from pathlib import Path

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.core.words import counted
from fuzzyseg.io.dicom.headers import Frame, read_frames, reading
from fuzzyseg.io.dicom.pixels import pixels_of
from fuzzyseg.io.dicom.stack import stacked
from fuzzyseg.io.volume import Volume
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.patients import people
from fuzzyseg.pipeline.source import Source

_PARALLEL = 2e-3  # the difference in a direction cosine that rounding can cause
_NOT_MAGNITUDE = {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}
Key = tuple[object, ...]
"""What the frames of one series and echo share."""


@dataclass(frozen=True, eq=False)
class Series:
    """The parallel slices of one series and echo."""

    frames: list[Frame]
    number: str  # such as "5", or "5.2" where several share the number
    share: float  # of the echo's frames that lie in this plane; a localiser has several planes
    addresses: tuple[str, ...]
    damaged_beside: int  # files in its folders, which may have been its slices

    @property
    def patient(self) -> tuple[str, str]:
        return self.frames[0].patient

    @property
    def study(self) -> tuple[str, ...]:
        return *self.patient, str(self.frames[0].get("StudyInstanceUID", ""))

    @property
    def description(self) -> str:
        first = self.frames[0]
        return " ".join(
            str(first.get("SeriesDescription") or first.get("ProtocolName", "")).split()
        )

    @property
    def source(self) -> Source:
        first = self.frames[0]
        size = f"{first.shape[1]} × {first.shape[0]} × {len(self.frames)}"
        about = ", ".join(filter(None, [self.description, size]))
        if first.get("Modality") == "SEG":
            return Source(first.path, description=about, study=first.study)
        frames = tuple((frame.path, frame.index) for frame in self.frames)
        folder = Path(commonpath({path.parent for path, _ in frames}))
        return Source(
            folder, self.number, frames, self.addresses, about, first.study, self.damaged_beside
        )


def list_series(files: Iterable[Path]) -> tuple[list[Series], dict[Path, str]]:
    """List the series by number, from headers alone, and say why other files were left out."""
    echoes: dict[Key, dict[object, Frame]] = defaultdict(dict)
    left_out = {}
    for path in files:
        checkpoint()
        try:
            with reading(path):
                for frame in (frames := read_frames(path)):
                    # A file that was exported twice counts once.
                    place = frame.numbers("ImagePositionPatient")
                    copy = (frame.get("SOPInstanceUID", path), frame.index, place)
                    echoes[_echo_of(frame)].setdefault(copy, frame)
            if not frames:
                left_out[path] = "It is a DICOM file with no image."
        except InputError as error:
            left_out[path] = str(error)
    ordered = _rejoined({key: list(echoes[key].values()) for key in sorted(echoes)})
    # A number names one series among all the studies that share a folder.
    heaps = people([(key[0], frames[0].path.parent) for key, frames in ordered.items()])
    numbers = [(heap, key[1]) for heap, key in zip(heaps, ordered, strict=True)]
    totals, seen, found = Counter(numbers), Counter[object](), []
    damaged = Counter(path.parent for path, why in left_out.items() if "damaged" in why)
    in_study = Counter(key[:2] for key in ordered)
    for own, (key, frames) in zip(numbers, ordered.items(), strict=True):
        seen[own] += 1
        number = f"{own[1]}.{seen[own]}" if totals[own] > 1 else str(own[1])
        plane = _largest_plane(frames)
        study = _digest(key[0], 12)
        addresses = (f"{key[1]}@{study}", f"{key[1]}.{_digest(key, 6)}@{study}")
        best_first = addresses[:: -1 if in_study[key[:2]] > 1 else 1]
        beside = sum(damaged[each] for each in {f.path.parent for f in plane}) if damaged else 0
        found.append(Series(plane, number, len(plane) / len(frames), best_first, beside))
    return found, left_out


def open_series(source: Source) -> Volume:
    frames = frames_of(source)
    with reading(frames[0].path):
        storage, slices = stacked(frames, source.name)
    grid = Grid.upright(storage, source=source)
    lost = sorted(set(range(storage.shape[2])) - set(slices))
    flags = [
        f"{{}} lacks {counted(len(lost), 'slice')}, filled in from those on either side."
    ] * bool(lost)
    if source.damaged_beside > len(lost):
        files = counted(source.damaged_beside, "damaged file")
        flags.append(f"{{}} lies beside {files}, so it may lack its first or last slices.")

    def read() -> list[Array]:
        stack = np.empty(storage.shape[::-1], np.float32)
        for path, own in groupby(zip(frames, slices, strict=True), lambda pair: pair[0].path):
            checkpoint()
            placed = list(own)
            with reading(path):
                pixels = pixels_of(placed[0][0])
                for frame, index in placed:
                    slope = frame.number("RescaleSlope", default=1.0)
                    stack[index] = pixels[frame.index] * slope + frame.number("RescaleIntercept")
        for index in lost:
            stack[index] = (stack[index - 1] + stack[index + 1]) / 2
        if frames[0].get("PhotometricInterpretation") == "MONOCHROME1":  # white is lowest
            stack = stack.max() - stack
        return [np.ascontiguousarray(grid.to_memory(stack.T))]

    return Volume(grid, 1, read, flags=tuple(flags))


def frames_of(source: Source) -> list[Frame]:
    """Read a series' frames with their whole headers."""
    files = {path: read_frames(path, whole=True) for path in source.files}
    for path, index in source.frames:
        if index >= len(files[path]):
            raise InputError(f"The DICOM file {path.name} is damaged or truncated.")
    return [files[path][index] for path, index in source.frames]


def _digest(key: object, length: int) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:length]


def _echo_of(frame: Frame) -> Key:
    """The study and the series number come first, since a user chooses by those."""
    is_segmentation = frame.get("Modality") == "SEG"
    kinds = frame.words("ImageType", "FrameType", "ComplexImageComponent")
    return (
        (*frame.patient, str(frame.get("StudyInstanceUID", ""))),
        int(frame.number("SeriesNumber")),
        str(frame.get("SOPInstanceUID" if is_segmentation else "SeriesInstanceUID", "")),
        bool(kinds & _NOT_MAGNITUDE) and not kinds & {"M", "MAGNITUDE"},
        round(frame.number("EffectiveEchoTime", "EchoTime")),
    )


def _rejoined(echoes: dict[Key, list[Frame]]) -> dict[Key, list[Frame]]:
    """Some anonymisers give every slice a series UID of its own."""
    joined: dict[Key, list[Frame]] = {}
    for key, frames in echoes.items():
        is_lone = len(frames) == 1 and frames[0].get("Modality") != "SEG"
        joined.setdefault((*key[:2], "", *key[3:]) if is_lone else key, []).extend(frames)
    return joined


def _largest_plane(frames: list[Frame]) -> list[Frame]:
    """A reformat often comes with one picture of where its slices lie."""
    planes: dict[tuple[object, tuple[float, ...]], list[Frame]] = {}
    for frame in frames:
        with reading(frame.path):
            own = (frame.shape, frame.numbers("ImageOrientationPatient"))
        alike = (key for key in planes if key[0] == own[0] and _are_parallel(key[1], own[1]))
        planes.setdefault(own if own in planes else next(alike, own), []).append(frame)
    return max(planes.values(), key=len)


def _are_parallel(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=0, atol=_PARALLEL)
