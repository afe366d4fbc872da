"""Score a prediction against ground truth, as BraTS does."""

import argparse
import json
from pathlib import Path

from fuzzyseg.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prediction", type=Path, metavar="PREDICTION")
    parser.add_argument("truth", type=Path, metavar="TRUTH")
    options.add_convention(parser, "truth")
    options.add_convention(parser, "prediction")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.core.evaluation.scores import format_score
    from fuzzyseg.io.folders import unwrapped
    from fuzzyseg.io.label_files import read_labels
    from fuzzyseg.pipeline.labels import compare

    scores = compare(
        read_labels(unwrapped(arguments.prediction)).following(arguments.prediction_convention),
        read_labels(unwrapped(arguments.truth)).following(arguments.truth_convention),
    )
    if arguments.json:
        print(json.dumps(scores, allow_nan=False))
        return 0
    print(" " * 16 + "".join(f"{region:>11}" for region in scores))
    for name in scores["WT"]:
        cells = (format_score(name, row[name]) for row in scores.values())
        print(f"{name:<16}" + "".join(f"{cell:>11}" for cell in cells))
    return 0
