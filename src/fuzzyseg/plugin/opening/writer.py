"""napari's way out: File > Save Selected Layers, and `layer.save`."""

from pathlib import Path
from typing import Any

from fuzzyseg.core.errors import InputError
from fuzzyseg.io.saving import WouldReplace
from fuzzyseg.plugin.state.saving import grid_in, prepare_saving


def write(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    if grid_in(data, meta) is None and path.lower().endswith(".png"):
        # napari chooses a writer by the suffix alone, and these labels are of no scan of ours.
        from napari_builtins.io import napari_write_labels

        return [str(napari_write_labels(path, data, meta))]
    try:
        return [str(prepare_saving(Path(path), data, meta)())]
    except WouldReplace as error:  # a program's call has asked no one, and looks like the dialog's
        raise OSError(f"{error} Choose another name, or use the panel's Save.") from None
    except InputError as error:  # napari would take a ValueError to mean "no such writer"
        raise OSError(str(error)) from None
