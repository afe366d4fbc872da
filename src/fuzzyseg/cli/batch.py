"""Segment and score a cohort, and write a table and a report."""

import argparse
import sys
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options
from fuzzyseg.core.words import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_root(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a rerun resumes here"
    )
    options.add_methods(parser)
    options.add_repeated(
        parser, "--predictions", Path, "FOLDER", "another tool's masks, named after the cases"
    )
    options.add_convention(parser, "truth")
    options.add_convention(parser, "prediction")
    options.add_challenge(parser)
    options.add_channels(parser)
    options.add_register(parser)
    options.add_reference(parser)
    parser.add_argument(
        "--no-pictures", dest="pictures", action="store_false", help="show no patient in the report"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers",
        type=options.positive,
        metavar="N",
        help="processes; by default threads, or one a core if there are over four",
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on an existing Dask cluster")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress
    from fuzzyseg.cohort.batch import default_workers
    from fuzzyseg.cohort.summary import collect, estimate
    from fuzzyseg.io.discovery import find_cases
    from fuzzyseg.io.tables import spare_name

    cases = find_cases(arguments.root, arguments.predictions, arguments.channels)
    names = ["predictions", "published", "challenge", "register", "pictures", "scheduler"]
    names += ["truth_convention", "prediction_convention", "reference"]
    with showing_progress():
        batch = fuzzyseg.batch(
            cases,
            arguments.output,
            [*arguments.method, *arguments.recipe],
            workers=arguments.workers or default_workers(),
            **{name: getattr(arguments, name) for name in names},
        )
    by_region = collect(batch, "dice")
    region, title = ("WT", "whole-tumour") if "WT" in by_region else ("TC", "core")
    for method, scores in by_region.get(region, {}).items():
        mean = estimate(list(scores.values())).mean
        print(f"{method}: mean {title} Dice {mean:.3f} over {counted(len(scores), 'case')}")
    done, scored = ({row["case"] for row in batch if name in row} for name in ("case", "dice"))
    if conventions := sorted(
        {row["truth_convention"] for row in batch if "truth_convention" in row}
    ):
        print(f"Truths were read as {', '.join(conventions)}; scores.csv names each file.")
    if unscored := len(done - scored):
        print(f"No ground truth for {counted(unscored, 'case')}; `fuzzyseg cases` says why.")
    if flagged := {row["case"] for row in batch if row["flags"]}:
        print(f"{counted(len(flagged), 'case')} flagged for a look.")
    for own, name in batch.renamed.items():
        print(f"{own} is called {name} here, since the folder has another scan of that name.")
    if batch.gone:
        print(f"The scans of {', '.join(batch.gone)} have gone, so their rows are marked.")
    if batch.folder.key.exists():
        print(f"The key to the pseudonyms is {batch.folder.key}; keep it to yourself.")
    failed = len(batch.failures)
    print(f"{batch.computed} results computed, {batch.reused} reused, {failed} cases failed")
    print(f"{batch.folder.scores}\n{batch.folder.report}")
    for table in (batch.folder.scores, batch.folder.lesions):
        if spare_name(table).exists():
            print(
                f"{table.name} is open elsewhere, so the new rows are in {spare_name(table).name}."
            )
    for case_id, causes in batch.failures.items():
        print(f"fuzzyseg: {case_id} failed: {' '.join(causes)}", file=sys.stderr)
    return 1 if batch.failures else 0
