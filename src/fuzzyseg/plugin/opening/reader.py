"""napari's way in: the file reader and the sample data."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzzyseg.io import archives, formats

if TYPE_CHECKING:
    from fuzzyseg.core.phantom import Variant
    from fuzzyseg.plugin.state.layers import LayerData
    from fuzzyseg.plugin.state.workspace import Workspace

Paths = str | Path | Sequence[str | Path]
_NO_LAYERS: list[Any] = [(None,)]  # napari's sign that a reader succeeded, and has nothing to add


def get_reader(path: Paths) -> "Callable[[Paths], list[LayerData]] | None":
    def is_ours(each: Path) -> bool:
        if archives.is_archive(each):
            return True
        inside = each.rglob("*") if each.is_dir() and each.suffix != ".zarr" else [each]
        return any(
            formats.is_volume(f) or formats.is_picture(f) or formats.is_dicom(f) for f in inside
        )

    return read if all(map(is_ours, _listed(path))) else None


def read(path: Paths) -> "list[LayerData]":
    from napari.utils.notifications import show_info

    from fuzzyseg.io.candidates import CaseInDoubt
    from fuzzyseg.plugin.opening.paths import open_paths
    from fuzzyseg.plugin.state.tags import KEY

    workspace = _current_workspace()
    register, hosts = (workspace.register, workspace.cases()) if workspace else (True, [])
    reference = workspace.reference if workspace else ""
    try:
        opened = open_paths(_listed(path), register, hosts, reference)
    except CaseInDoubt as doubt:
        if workspace is None:
            raise
        workspace.ask_about(doubt)
        return _NO_LAYERS
    scans = (arguments["metadata"][KEY].origin for _, arguments, _ in opened.layers)
    flags = (f"Check: {flag}" for scan in scans if scan for flag in scan.flags)
    for note in dict.fromkeys([*opened.notes, *flags]):
        show_info(note)
    return _new(opened.layers, workspace)


def glioma() -> "list[LayerData]":
    return _sample("glioma")


def non_enhancing() -> "list[LayerData]":
    return _sample("non-enhancing")


def healthy() -> "list[LayerData]":
    return _sample("healthy")


def _sample(variant: "Variant") -> "list[LayerData]":
    from fuzzyseg.io.sample import phantom
    from fuzzyseg.plugin.state.layers import scan_layers

    return _new(scan_layers(*phantom(variant)), _current_workspace())


def _new(layers: "list[LayerData]", workspace: "Workspace | None") -> "list[LayerData]":
    from fuzzyseg.plugin.state.admission import admit

    return (admit(workspace, layers) or _NO_LAYERS) if workspace else layers


def _listed(path: Paths) -> list[Path]:
    return [Path(path)] if isinstance(path, str | Path) else [Path(each) for each in path]


def _current_workspace() -> "Workspace | None":
    """It must watch the layers from the start, to keep their edits safe."""
    import napari

    try:
        viewer = napari.current_viewer()
    except ImportError:  # no Qt binding, so no viewer
        return None
    if viewer is None:
        return None
    from fuzzyseg.plugin.state.workspace import Workspace

    return Workspace.of(viewer)
