"""Saving a Labels layer onto the voxels of the file that it lies on."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from qtpy.QtWidgets import QFileDialog

from fuzzyseg.core.conventions import BRATS2023
from fuzzyseg.core.errors import InputError
from fuzzyseg.editing.document import Document
from fuzzyseg.io.formats import stem as stem_of
from fuzzyseg.io.label_files import whole_labels
from fuzzyseg.io.saving import output_path, suffixes_for
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.plugin.state.geometry import grid_from_geometry, is_transformed, lies_on
from fuzzyseg.plugin.state.tags import KEY, Role, Tag, tag_of
from fuzzyseg.plugin.state.window import main_window

_FORMAT_NAMES = {
    ".nii.gz": "NIfTI (*.nii.gz *.nii)",
    ".seg.nrrd": "3D Slicer segmentation (*.seg.nrrd)",
    ".mha": "MetaImage (*.mha)",
    ".dcm": "DICOM-SEG (*.dcm)",
    ".png": "PNG (*.png)",
}


def grid_in(data: Any, state: Mapping[str, Any]) -> Grid | None:
    """That of the scan which a layer lies on. `state` is its attributes, as a writer gets them."""
    tag, shape = state.get("metadata", {}).get(KEY), _voxels(data, state).shape
    if isinstance(tag, Tag):
        return tag.grid
    return grid_from_geometry(shape, {"scale": 1, "translate": 0, **state}, _open_layers())


def prepare_saving(
    path: Path,
    data: Any,
    state: Mapping[str, Any],
    inputs: Iterable[Path] = (),
    force: bool = False,
    by_hand: bool = False,
) -> Callable[[], Path]:
    """Takes the labels as they are now. The writing can then be done on any thread."""
    stored, tag = _voxels(data, state), state.get("metadata", {}).get(KEY)
    grid = grid_in(data, state) or Grid(stored.shape)
    is_placed = grid.storage is None or "scale" not in state or lies_on(grid, stored.shape, state)
    if is_transformed(state) or not is_placed:
        raise InputError(
            "This layer has been moved or resized, so it no longer lies on its scan; reset its "
            "transform (Alt-click the Transform tool's button)."
        )
    document = tag.document if isinstance(tag, Tag) else None
    if document is None:
        labels = LabelMap(whole_labels(np.asarray(stored), "The layer"), grid, "The layer", ())
        document = Document(labels, BRATS2023)
    snapshot, protected = document.snapshot(), list(inputs)
    # A dialog has asked about the name as typed, and not about one that gains a suffix.
    force = force and output_path(path, grid) == path
    is_truth = isinstance(tag, Tag) and tag.role is Role.TRUTH

    def write() -> Path:
        written = snapshot.write(path, protected, force, by_hand, is_truth)
        document.mark_saved(snapshot.version)
        return written

    return write


def ask_for_saving(viewer: Any, layer: Any) -> Callable[[], Path] | None:
    """Ask for a file name, and give the function that writes it. None on Cancel."""
    data, state, _ = layer.as_layer_data_tuple()
    tag, grid = tag_of(layer), grid_in(data, state) or Grid(_voxels(data, state).shape)
    formats = {_FORMAT_NAMES[each]: each for each in suffixes_for(grid) if each in _FORMAT_NAMES}
    stem = f"{tag.case.name if tag and tag.case else 'labels'}_prediction".replace("/", "_")
    chosen, kind = QFileDialog.getSaveFileName(
        main_window(viewer), f"Save {layer.name}", stem, ";;".join(formats)
    )
    if not chosen:
        return None
    is_complete = stem_of(Path(chosen)) != Path(chosen).name or kind not in formats
    path = Path(chosen if is_complete else chosen + formats[kind])
    scans = [
        t.source for t in map(tag_of, viewer.layers) if t and t.source and t.role is Role.SEQUENCE
    ]
    return prepare_saving(path, data, state, scans, force=is_complete)


def ask_and_save(viewer: Any, layer: Any) -> bool:
    write = ask_for_saving(viewer, layer)
    return bool(write and write())


def _open_layers() -> list[Any]:
    """A writer is not told which viewer its layer is in."""
    return [layer for viewer in Viewer._instances for layer in viewer.layers]


def _voxels(data: Any, state: Mapping[str, Any]) -> Any:
    return data[0] if state.get("multiscale") else data
