"""What fuzzyseg knows about a layer. It travels in the layer's metadata."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Self

import numpy as np

from fuzzyseg.core.conventions import BRATS2023, Convention
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.editing.document import Document
from fuzzyseg.editing.recovery import RecoveryCopy
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.marks import checksum_of
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.scan import Scan

KEY = "fuzzyseg"


class Role(Enum):
    SEQUENCE = auto()
    PROCESSED = auto()
    TRUTH = auto()
    RESULT = auto()
    LABELS = auto()  # from a file, or drawn by the user
    BRAIN = auto()  # a brain mask, which the user may mend and have the methods use
    AID = auto()  # shown for information, and never an input to anything


@dataclass(frozen=True)
class CaseKey:
    """All BraTS cases share one grid, so `key`, not the grid, is what identifies a patient."""

    key: str
    name: str
    convention: Convention = BRATS2023


@dataclass(frozen=True, eq=False)
class Tag:
    """Edits are no part of it: they live in the `document`."""

    role: Role
    case: CaseKey | None
    grid: Grid
    source: Path | None = None
    sequence: str | None = None
    origin: Scan | None = None  # the scan that a sequence or a truth was opened with
    found: Case | None = None  # the files that a sequence was chosen among
    preprocessing: Preprocessing | None = None
    document: Document | None = None
    recovered: RecoveryCopy | None = None  # the copy that the document came back from
    seconds: float | None = None
    outlined: bool = False
    flags: tuple[str, ...] = ()  # why its labels deserve a look

    def __deepcopy__(self, _memo: object) -> Self:
        """napari copies a layer's metadata whenever it duplicates or saves one."""
        return self


def tag_of(layer: Any) -> Tag | None:
    tag = layer.metadata.get(KEY)
    return tag if isinstance(tag, Tag) else None


def document_of(layer: Any) -> Document | None:
    tag = tag_of(layer) if layer is not None else None
    return tag.document if tag else None


def edit_mark(layer: Any) -> object:
    """Differs once a Labels layer has been edited, moved or given other labels."""
    if document := document_of(layer):
        voxels = document.version
    else:
        voxels = checksum_of(layer.data) if isinstance(layer.data, np.ndarray) else None
    return layer.unique_id, voxels, layer.affine.affine_matrix.tobytes()
