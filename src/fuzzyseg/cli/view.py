"""Open napari with the fuzzyseg panel."""

import argparse
import os
import sys
from pathlib import Path

from fuzzyseg.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="case folders, NIfTI files or pictures; with none, the phantom opens",
    )


def run(arguments: argparse.Namespace) -> int:
    for path in arguments.paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise InputError("There is no display for the viewer; the other commands need none.")
    from fuzzyseg.plugin.panel.launch import launch

    launch(arguments.paths)
    return 0
