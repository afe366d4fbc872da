"""napari's way in: the file reader and the sample data."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzyseg.io import names

if TYPE_CHECKING:
    from fuzzyseg.core.phantom import Variant
    from fuzzyseg.plugin.layers import LayerData

Paths = str | Path | Sequence[str | Path]


def get_reader(path: Paths) -> "Callable[[Paths], list[LayerData]] | None":
    def is_ours(each: Path) -> bool:
        inside = each.rglob("*") if each.is_dir() and each.suffix != ".zarr" else [each]
        return any(names.is_volume(file) or names.is_picture(file) for file in inside)

    return read if all(map(is_ours, _listed(path))) else None


def read(path: Paths) -> "list[LayerData]":
    from napari.utils.notifications import show_warning

    from fuzzyseg.plugin.opening import open_path

    opened = [open_path(each) for each in _listed(path)]
    for note in (note for each in opened for note in each.notes):
        show_warning(note)
    _watch_current_viewer()
    return [layer for each in opened for layer in each.layers]


def glioma() -> "list[LayerData]":
    return _sample("glioma")


def non_enhancing() -> "list[LayerData]":
    return _sample("non-enhancing")


def healthy() -> "list[LayerData]":
    return _sample("healthy")


def _sample(variant: "Variant") -> "list[LayerData]":
    from fuzzyseg.io.sample import phantom
    from fuzzyseg.plugin.layers import scan_layers

    _watch_current_viewer()
    return scan_layers(*phantom(variant))


def _listed(path: Paths) -> list[Path]:
    return [Path(path)] if isinstance(path, str | Path) else [Path(each) for each in path]


def _watch_current_viewer() -> None:
    """An outline cannot be asked for in a layer's arguments, so the workspace sets it."""
    import napari

    try:
        viewer = napari.current_viewer()
    except ImportError:  # no Qt binding, so no viewer
        return
    if viewer is not None:
        from fuzzyseg.plugin.workspace import Workspace

        Workspace.of(viewer)
