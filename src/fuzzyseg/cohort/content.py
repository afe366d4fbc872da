"""Knowing a scan by what it shows, whatever its name, place or compression."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal.isal_zlib import crc32

from fuzzyseg.core.arrays import Array
from fuzzyseg.io.candidates import Candidate, Case
from fuzzyseg.io.cases import Sequences, read_sequences
from fuzzyseg.io.images import files_of
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.source import Source


class Content(NamedTuple):
    files: str  # see `files_digest`; while it holds, the voxels need not be read again
    voxels: dict[str, str]  # a digest for each sequence

    @property
    def identity(self) -> frozenset[str]:
        """What a review is tied to. It does not depend on which sequence is taken for which."""
        return frozenset(self.voxels.values())


def content_of(case: Case, sequences: Sequences | None = None) -> Content:
    """Reads the case, unless its `sequences` are at hand."""
    _, volumes, images = sequences or read_sequences(case)
    pairs = zip(volumes.items(), images, strict=True)
    voxels = {name: voxel_digest(image, volume.grid) for (name, volume), image in pairs}
    return Content(files_digest(case), voxels)


def voxel_digest(image: Array, grid: Grid) -> str:
    """The same for the same values in the same places, whatever their type and order on disk."""
    planes = [crc32(np.ascontiguousarray(plane, "<f4").data.cast("B")) for plane in image]
    places = [] if grid.affine is None else np.rint(100 * grid.affine).astype(int).tolist()
    return fingerprint([], repr((image.shape, places, planes)))[:32]


def files_digest(case: Case) -> str:
    """Of the bytes that decide a case's voxels, and of what each file is taken for."""

    def facts(each: Candidate) -> tuple[object, ...]:
        source = each.source
        part = sorted(index for _, index in source.frames) or source.part
        files = sorted(fingerprint([path]) for path in files_of(source))
        return each.content, each.contrast_is_open, each.rank, part, files

    return fingerprint([], repr(sorted(map(facts, case.possible_images), key=repr)))


def file_fingerprint(path: Path) -> str:
    return fingerprint(files_of(Source(path)))


def fingerprint(paths: Iterable[Path], context: str = "") -> str:
    """Hash the files' content, since a copy can keep both size and date."""
    digest = hashlib.sha256(context.encode(errors="replace"))
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
