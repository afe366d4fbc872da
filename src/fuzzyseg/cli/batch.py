"""Segment and score a cohort, and write a table and a report."""

import argparse
import sys
from pathlib import Path

from fuzzyseg.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "root", type=Path, metavar="ROOT", help="a BraTS, MSD or nnU-Net tree, or pictures"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a rerun resumes here"
    )
    for flag, kind, metavar, text in (
        ("--method", options.method_name, "NAME", options.METHOD_HELP),
        ("--recipe", Path, "FILE", "a saved recipe, named in the table after its file"),
        ("--predictions", Path, "FOLDER", "another tool's masks, named after the cases"),
    ):
        parser.add_argument(
            flag,
            type=kind,
            action="append",
            default=[],
            metavar=metavar,
            help=f"{text}; repeatable",
        )
    options.add_convention(parser, "truth")
    options.add_convention(parser, "prediction")
    options.add_resample(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=options.positive, metavar="N", help="local workers; one a core by default"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on an existing Dask cluster")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress
    from fuzzyseg.cohort.batch import run_batch
    from fuzzyseg.cohort.entries import Entry, Options, prediction_entry
    from fuzzyseg.cohort.summary import collect, estimate
    from fuzzyseg.io.discovery import find_cases
    from fuzzyseg.io.recipes import load_recipe
    from fuzzyseg.methods import DEFAULT_METHOD
    from fuzzyseg.pipeline.recipe import Recipe

    cases = find_cases(arguments.root, skip=arguments.predictions)
    entries = [
        *(Entry(name, Recipe.of(name)) for name in dict.fromkeys(arguments.method)),
        *(Entry(path.stem, load_recipe(path)) for path in arguments.recipe),
        *(prediction_entry(folder, (c.case_id for c in cases)) for folder in arguments.predictions),
    ]
    with showing_progress():
        batch = run_batch(
            cases,
            entries or [Entry(DEFAULT_METHOD, Recipe.of())],
            arguments.output,
            Options(
                arguments.resample, arguments.truth_convention, arguments.prediction_convention
            ),
            workers=arguments.workers,
            scheduler=arguments.scheduler,
        )
    for method, scores in collect(batch.rows, "dice").get("WT", {}).items():
        mean = estimate(list(scores.values())).mean
        print(f"{method}: mean whole-tumour Dice {mean:.3f} over {len(scores)} cases")
    reused = len(batch.records) - batch.computed
    print(f"{batch.computed} results computed, {reused} reused, {len(batch.failures)} cases failed")
    print(f"{batch.folder.scores}\n{batch.folder.report}")
    for case_id, causes in batch.failures.items():
        print(f"fuzzyseg: {case_id} failed: {' '.join(causes)}", file=sys.stderr)
    return 1 if batch.failures else 0
