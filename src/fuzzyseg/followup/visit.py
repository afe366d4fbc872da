"""One visit with its labels, placed among the others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.evaluation.location import Atlas
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.network.signature import shows_only_core
from fuzzyseg.core.registration.placed import Placed, moved, shift
from fuzzyseg.core.registration.rigid import resampled
from fuzzyseg.core.sequences import UNKNOWN_SEQUENCE
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.followup.alignment import Alignment
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import Scan

OWN_SOURCES = CORRECTED, OWN_MASK = "corrected", "own mask"


@dataclass(frozen=True, eq=False)
class Visit:
    """Its `labels` lie on its scan's own voxels."""

    scan: Scan
    labels: LabelMap
    source: str  # of the labels: a method's name, or one of OWN_SOURCES
    motion: Array  # from a position at the first visit to the same anatomy here
    alignment: Alignment | None = None  # to the visit before
    atlas: Atlas | None = None
    day: float | None = None  # from the first visit
    flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.scan.case_id

    @cached_property
    def convention(self) -> Convention:
        return told_by(self.labels.convention(), self.scan)

    @cached_property
    def regions(self) -> tuple[str, ...]:
        """Those that are known. With no T1ce, an inner one that is empty has not been drawn."""
        if {"t1ce", UNKNOWN_SEQUENCE} & set(self.scan.sequences) or not self.convention.regions:
            return self.convention.regions
        widest, *inner = self.convention.regions
        return widest, *(r for r in inner if self.convention.mask(self.labels.labels, r).any())

    @cached_property
    def to_first(self) -> Array:
        """From this visit's indices to positions at the first visit."""
        assert self.scan.grid.affine is not None
        return np.linalg.solve(self.motion, self.scan.grid.affine)

    def limited_to(self, regions: tuple[str, ...]) -> LabelMap:
        """Its labels with only these regions, and any cavity."""
        own, labels = self.convention, self.labels.labels
        if self.labels.convention() == BINARY:
            labels = (labels != 0).view(np.uint8)
        if own.regions == regions:
            return replace(self.labels, labels=labels, candidates=(own,))
        outer = (
            Tissue.EDEMA
            if "TC" in regions
            else Tissue.NON_ENHANCING
            if "ET" in regions
            else Tissue.TUMOR
        )
        tissues = (outer if name == "WT" else REGIONS[name].tissues[0] for name in regions)
        target = Convention.of(dict(enumerate([*tissues, Tissue.CAVITY], 1)))
        limited = target.encode({name: own.mask(labels, name) for name in regions})
        limited[own.where(labels, Tissue.CAVITY)] = target.value(Tissue.CAVITY)
        return replace(self.labels, labels=limited, candidates=(target,))

    def brought_from(self, other: "Visit", labels: Array) -> Array:
        """Labels on another visit's voxels, moved onto this one's."""
        box, shape = bounding_box(labels, 1), self.scan.grid.shape
        if not labels[box].size:
            return np.zeros(shape, labels.dtype)
        placed = other.to_first @ shift(np.array([part.start for part in box]))
        target = box_under(labels[box].shape, np.linalg.solve(self.to_first, placed), shape)
        affine = self.to_first @ shift(np.array([part.start for part in target]))
        sides = tuple(part.stop - part.start for part in target)
        if not all(sides):
            return np.zeros(shape, labels.dtype)
        return paste(
            resampled(Placed(labels[box], placed), affine, sides, nearest=True), target, shape
        )

    def seen_share(self, other: "Visit", voxels: Array) -> float:
        """How many of another visit's (n, 3) voxels lie within this visit's image."""
        here = moved(np.linalg.solve(self.to_first, other.to_first), voxels.T).T
        return float(((here > -1) & (here < self.scan.grid.shape)).all(axis=1).mean())


def told_by(convention: Convention, scan: Scan) -> Convention:
    """A plain mask on T1ce alone outlines the core, since no sequence shows the oedema."""
    if (
        convention.regions == ("WT",)
        and shows_only_core(scan.sequences)
        and convention.value(Tissue.TUMOR)
    ):
        tissues = convention.tissues.items()
        return Convention.of({v: Tissue.CORE if t is Tissue.TUMOR else t for v, t in tissues})
    return convention


def box_under(shape: tuple[int, ...], mapping: Array, within: tuple[int, ...]) -> tuple[slice, ...]:
    """The box that holds an image of this shape, once `mapping` has turned its indices."""
    corners = moved(mapping, np.indices((2, 2, 2)).reshape(3, -1) * np.c_[list(shape)] - 0.5)
    start = np.floor(corners.min(axis=1)).astype(int).clip(0, within)
    stop = (np.ceil(corners.max(axis=1)).astype(int) + 1).clip(0, within)
    return tuple(map(slice, start.tolist(), stop.tolist()))
