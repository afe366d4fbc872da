"""Write one final mask for each case of a reviewed batch, and a table of volumes and status."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options
from fuzzyseg.core.words import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS", help="a batch's output folder")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--method", metavar="NAME", help="whose mask a case that is still to do gets")
    add(
        "--convention",
        type=options.convention,
        metavar="NAME",
        help="that of all the masks; by default the one that they share, or else brats2023",
    )
    add(
        "--layout",
        choices=("flat", "nnunet"),
        default="flat",
        help="nnunet writes the accepted and corrected cases as a training set, with their scans",
    )
    add("--with-gone", action="store_true", help="also write masks whose scans have gone")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress

    names = ("results", "output", "method", "convention", "layout", "with_gone")
    with showing_progress():
        rows = fuzzyseg.export(**{name: getattr(arguments, name) for name in names})
    counts = ", ".join(f"{n} {name}" for name, n in Counter(row["status"] for row in rows).items())
    print(f"{arguments.output}: {counted(sum('mask' in row for row in rows), 'mask')}; {counts}")
    if flagged := sum(bool(row["flags"]) and "mask" in row for row in rows):
        print(f"{flagged} of the masks have flags, in volumes.csv.")
    expected = ("rejected", "to do") if arguments.layout == "nnunet" else ("rejected",)
    for row in rows:
        if "mask" not in row and row["status"] not in expected:
            print(
                f"fuzzyseg: warning: {row['case']} has no mask. {row['failure']}", file=sys.stderr
            )
    return 0
