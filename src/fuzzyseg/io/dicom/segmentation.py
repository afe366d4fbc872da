"""DICOM-SEG: pydicom reads one, and highdicom writes one that refers to its source series."""

from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.label_names import tissue_named
from fuzzyseg.io.dicom.headers import read_frames, reading
from fuzzyseg.io.dicom.pixels import pixels_of
from fuzzyseg.io.dicom.stack import stacked
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.io.volume import Segment, Volume
from fuzzyseg.pipeline.grid import Grid, check_size
from fuzzyseg.pipeline.source import Source

MARK_PREFIX = f"{KEY}: "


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
    source = replace(source, study=frames[0].study)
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

    mark = Mark.parse(note.removeprefix(MARK_PREFIX)) if note.startswith(MARK_PREFIX) else None
    return Volume(grid, count, read, mark, segments)


def source_series(source: Source) -> set[str]:
    """The UIDs of the series that a segmentation was drawn on."""
    with reading(source.path):
        header = read_frames(source.path, whole=True)[0].header
        return {each.SeriesInstanceUID for each in header.get("ReferencedSeriesSequence", [])}


def segment_name(segment: Any) -> str:
    """The label, and the coded type for a label that says nothing, such as "Segment 1"."""
    coded = segment.get("SegmentedPropertyTypeCodeSequence") or [{}]
    label = str(segment.get("SegmentLabel", ""))
    return label if tissue_named(label) else f"{label} {coded[0].get('CodeMeaning', '')}"
