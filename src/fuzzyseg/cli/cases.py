"""List the cases of a folder: which file is what, why, and what was left out."""

import argparse
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options
from fuzzyseg.core.words import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_root(parser)
    add("-o", "--output", type=Path, metavar="CASES.csv", help="also write a table to edit")
    options.add_channels(parser)
    add("--quick", action="store_true", help="go by names and headers, and read no voxels")
    add("--force", action="store_true", help="replace a table that exists")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress
    from fuzzyseg.io.case_table import FILES, check_table_path

    if arguments.output:
        check_table_path(arguments.output, arguments.force)
    with showing_progress():
        table = fuzzyseg.find_cases(
            arguments.root, channels=arguments.channels, check=not arguments.quick
        )
    rows = table.rows()
    for case, row in zip(table, rows, strict=True):
        visit = f", visit {case.visit}" if case.visit else ""
        print(f"{case.case_id}: patient {case.patient}{visit}; found by {case.layout}")
        for content in FILES:
            for each in case.best(content):
                print(f"  {content:<6} {each.source.title}: {each.why}")
        if row["convention"]:
            print(f"  The truth follows {row['convention']}.")
        if row["question"]:
            print(f"  Question: {row['question']}")
    if reasons := table.reasons():
        print("Left out:", *(f"{name}: {why}" for name, why in reasons.items()), sep="\n  ")
    questions = sum(bool(row["question"]) for row in rows)
    truths = sum(bool(c.truth) for c in table)
    print(f"{counted(len(table), 'case')}, {truths} with ground truth, {questions} with a question")
    if arguments.output:
        table.save(arguments.output, force=arguments.force)
        print(arguments.output)
    return 0
