"""Tune a method's settings on cases with ground truth, cross-validated, and write a recipe."""

import argparse
from pathlib import Path

from fuzzyseg.cli import options


def _range(text: str) -> tuple[str, float, float]:
    name, limits = options.assignment(text)
    try:
        low, high = map(float, limits.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=LOW:HIGH.") from None
    return name, low, high


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, metavar="ROOT", help="a folder of cases")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RECIPE")
    options.add_recipe(parser)
    parser.add_argument("--optimizer", choices=("ga", "ica"), default="ga")
    for flag, default, text in (
        ("--population", 12, "individuals or countries"),
        ("--generations", 8, "generations or rounds"),
        ("--folds", 3, "cross-validation folds"),
    ):
        parser.add_argument(
            flag, type=options.positive, default=default, metavar="N", help=f"{text} ({default})"
        )
    parser.add_argument(
        "--range",
        type=_range,
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH",
        help="tune only the settings named this way; repeatable",
    )
    options.add_convention(parser, "truth")
    options.add_resample(parser)


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress
    from fuzzyseg.cohort.entries import Options
    from fuzzyseg.cohort.tuning import tune_cohort
    from fuzzyseg.io.discovery import find_cases
    from fuzzyseg.io.json_files import check_writable
    from fuzzyseg.io.recipes import save_recipe
    from fuzzyseg.tuning.search import optimizer_named
    from fuzzyseg.tuning.space import Range

    recipe, cases = options.recipe_from(arguments), find_cases(arguments.root)
    check_writable(arguments.output, "recipe")
    optimizer = optimizer_named(arguments.optimizer, arguments.population, arguments.generations)
    logarithmic = {name for name, about in recipe.settings.describe().items() if about.log}
    ranges = {name: Range(low, high, name in logarithmic) for name, low, high in arguments.range}
    reading = Options(arguments.resample, arguments.truth_convention)
    with showing_progress():
        tuned = tune_cohort(cases, recipe, optimizer, ranges or None, arguments.folds, reading)
    save_recipe(tuned.recipe, arguments.output)
    print(tuned.summary())
    for (name, before), (_, after) in zip(recipe.settings, tuned.recipe.settings, strict=True):
        if before != after:
            print(f"  {name}: {before} -> {after}")
    print(arguments.output)
    return 0
