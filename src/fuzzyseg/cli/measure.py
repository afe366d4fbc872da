"""Measure each lesion: its volumes, centre, side and RANO diameters."""

import argparse
import json
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS")
    options.add_scan(parser, "take the midline from its brain")
    options.add_convention(parser)
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.pipeline.lesions import shown

    labels = fuzzyseg.read_labels(arguments.labels, arguments.convention, as_truth=True)
    rows = fuzzyseg.measure(labels, options.scan_from(arguments)).rows()
    convention = labels.convention()
    if arguments.json:
        print(json.dumps({"convention": convention.name, "lesions": rows}, allow_nan=False))
        return 0
    count = f"{len(rows)} lesion{'s' * (len(rows) != 1)}"
    print(f"{labels.name}, read as {convention.name}: {count}")
    for start in range(0, len(rows), 6):
        for name in rows[0]:
            print(
                f"{name:<20}"
                + "".join(f"{shown(row[name]):>10}" for row in rows[start : start + 6])
            )
    return 0
