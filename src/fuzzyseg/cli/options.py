"""Options that several commands share. Their checks import the core only when they are used."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzyseg.core.errors import InputError

if TYPE_CHECKING:
    from fuzzyseg.core.conventions import Convention
    from fuzzyseg.pipeline.recipe import Recipe

METHOD_HELP = "auto (the default), kmeans, fcm or another that `fuzzyseg methods` lists"
_STEPS = ("preprocessing", "cleanup")


def method_name(text: str) -> str:
    from fuzzyseg.methods import method_named

    try:
        return method_named(text).name
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def convention(text: str) -> "Convention":
    from fuzzyseg.core.conventions import convention_named

    try:
        return convention_named(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more.")
    return int(text)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE.")
    return name.strip(), value.strip()


def add_convention(parser: argparse.ArgumentParser, whose: str) -> None:
    parser.add_argument(
        f"--{whose}-convention",
        type=convention,
        metavar="NAME",
        help=f"the {whose}'s labels: brats2018, brats2023, brats2024, msd or binary; needed only "
        "where the file does not settle it",
    )


def add_resample(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--resample",
        action="store_true",
        help="put sequences on one grid by their headers; this is not registration",
    )


def add_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", type=method_name, metavar="NAME", help=METHOD_HELP)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--recipe", type=Path, metavar="FILE", help="start from a saved recipe")
    source.add_argument("--published", action="store_true", help="start from the paper's pipeline")
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same voxels")
    parser.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting, such as n_clusters=4 or cleanup.erosion=1; may be repeated",
    )


def recipe_from(arguments: argparse.Namespace) -> "Recipe":
    from fuzzyseg.io.recipes import load_recipe
    from fuzzyseg.methods import DEFAULT_METHOD
    from fuzzyseg.pipeline.recipe import Recipe

    if arguments.recipe:
        recipe = load_recipe(arguments.recipe)
        if arguments.method not in (None, recipe.method):
            raise InputError(
                f"{arguments.recipe.name} is for {recipe.method}, not {arguments.method}."
            )
    else:
        start = Recipe.published if arguments.published else Recipe.of
        recipe = start(arguments.method or DEFAULT_METHOD)
    for name, value in arguments.set:
        step, _, inner = name.partition(".")
        if step in _STEPS:
            recipe = recipe.replace(**{step: getattr(recipe, step).replace(**{inner: value})})
        elif name == "sequences":
            recipe = recipe.replace(sequences=value.lower().split(","))
        elif name in Recipe.describe():
            recipe = recipe.replace(**{name: value})
        else:
            recipe = recipe.with_settings(**{name: value})
    return recipe if arguments.seed is None else recipe.replace(seed=arguments.seed)
