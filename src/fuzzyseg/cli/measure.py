"""Measure each lesion: its volumes, centre, location and RANO diameters."""

import argparse
import json
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options
from fuzzyseg.core.words import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS")
    options.add_scan(parser, "gives each lesion's location, and the midline's shift")
    options.add_convention(parser)
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.core.evaluation.location import describe_shift
    from fuzzyseg.core.words import shown

    labels = fuzzyseg.read_labels(arguments.labels, arguments.convention, as_truth=True)
    lesions = fuzzyseg.measure(labels, options.scan_from(arguments))
    rows, convention, shift = lesions.rows(), labels.convention(), lesions.midline_shift
    if arguments.json:
        facts = {"convention": convention.name, "midline_shift_mm": shift, "lesions": rows}
        print(json.dumps(facts, allow_nan=False))
        return 0
    print(f"{labels.name}, read as {convention.name}: {counted(len(rows), 'lesion')}")
    for start in range(0, len(rows), 6):
        for name in (each for each in rows[0] if not each.endswith(("_share", "location"))):
            cells = (f"{shown(row[name]):>10}" for row in rows[start : start + 6])
            print(f"{name:<20}{''.join(cells)}")
    for number, lesion in enumerate(lesions, 1):
        if lesion.location:
            print(f"Lesion {number}: {lesion.location.text} ({lesion.location.described_shares()})")
    if shift is not None:
        print(f"{describe_shift(shift)} Locations are approximate beside a large mass.")
    return 0
