"""Score a prediction against ground truth, as BraTS does."""

import argparse
import json
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prediction", type=Path, metavar="PREDICTION")
    parser.add_argument("truth", type=Path, metavar="TRUTH")
    options.add_convention(parser, "truth")
    options.add_convention(parser, "prediction")
    options.add_challenge(parser)
    options.add_scan(parser, "the study, if the two were drawn on different series of it")
    parser.add_argument(
        "--same-voxels", action="store_true", help="ignore the headers: the voxels correspond"
    )
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.core.evaluation.scores import format_score

    names = ("prediction_convention", "truth_convention", "challenge", "same_voxels")
    stated = {name: getattr(arguments, name) for name in names}
    scores = fuzzyseg.score(
        arguments.prediction, arguments.truth, scan=options.scan_from(arguments), **stated
    )
    if arguments.json:
        print(json.dumps({row.pop("region"): row for row in scores.rows()}, allow_nan=False))
        return 0
    print(" " * 16 + "".join(f"{region:>11}" for region in scores))
    for name in scores.first:
        cells = (format_score(name, row[name]) for row in scores.values())
        print(f"{name:<16}" + "".join(f"{cell:>11}" for cell in cells))
    print(f"{scores.basis} Lesion-wise rule: {scores.basis.lesion_rule}.")
    return 0
