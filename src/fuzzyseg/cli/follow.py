"""Follow a tumour over a patient's visits, or over those of each patient in a cohort."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import fuzzyseg
from fuzzyseg.cli import options
from fuzzyseg.core.words import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "visits",
        nargs="+",
        type=Path,
        metavar="VISIT",
        help="two or more visits, the earliest first unless they are dated; or a cohort or table",
    )
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new one, or its own")
    add("--corrections", type=Path, metavar="RESULTS", help="use this batch's reviewed masks")
    add("--no-masks", dest="own_masks", action="store_false", help="ignore masks beside the scans")
    options.add_convention(parser)
    options.add_recipe(parser)
    options.add_register(parser)
    options.add_reference(parser)
    add("--no-pictures", dest="pictures", action="store_false", help="show no patient in the pages")
    add("--json", action="store_true", help="print JSON and nothing else")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress

    names = (
        "output",
        "corrections",
        "own_masks",
        "convention",
        "register",
        "reference",
        "pictures",
    )
    with showing_progress():
        found = fuzzyseg.follow(
            arguments.visits if len(arguments.visits) > 1 else arguments.visits[0],
            method=options.recipe_from(arguments),
            **{name: getattr(arguments, name) for name in names},
        )
    if arguments.json:
        print(json.dumps({"visits": found.visits, "lesions": found.lesions}, allow_nan=False))
    else:
        for row in found.visits:
            print(_described(row))
        if found.single:
            print(f"Only one visit, so not followed: {', '.join(found.single)}.")
        print(arguments.output)
    for patient, cause in found.failures.items():
        print(f"fuzzyseg: {patient} failed: {cause}", file=sys.stderr)
    return 1 if found.failures else 0


def _described(row: dict[str, Any]) -> str:
    sizes = (
        f"{name[:2]} {row[name]:.1f}"
        for name in row
        if name.endswith("_ml") and row[name] is not None
    )
    facts = [f"{', '.join(sizes)} mL ({row['labels']})"]
    if (change := row["change_from_baseline"]) is not None:
        facts.append(f"{row['judged_on']} {change:+.0%} from baseline")
    if row["new_lesions"]:
        facts.append(counted(row["new_lesions"], "new lesion"))
    lines = [f"{row['visit']}: {row['response'] or 'not compared'}; {'; '.join(facts)}"]
    lines += [f"Registration. {row['registration']}"] * bool(row["registration"])
    lines += [f"Check: {row['flags']}"] * bool(row["flags"]) + [row["notes"]] * bool(row["notes"])
    return "\n  ".join(lines)
