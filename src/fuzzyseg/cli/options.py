"""Options that several commands share. Their checks import the core only when they are used."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import fuzzyseg
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCES

if TYPE_CHECKING:
    from fuzzyseg.core.conventions import Convention
    from fuzzyseg.io.candidates import Case
    from fuzzyseg.pipeline.recipe import Recipe
    from fuzzyseg.pipeline.scan import Scan

METHOD_HELP = "auto (the default), cascade, fcm or another that `fuzzyseg methods` lists"
_STEPS = ("preprocessing", "cleanup")


def method_name(text: str) -> str:
    from fuzzyseg.methods import method_named

    try:
        return method_named(text).name
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def convention(text: str) -> "Convention":
    from fuzzyseg.core.label_names import convention_named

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


def add_convention(parser: argparse.ArgumentParser, whose: str = "") -> None:
    parser.add_argument(
        f"--{whose}-convention" if whose else "--convention",
        type=convention,
        metavar="NAME",
        help=f"what the {whose or 'file'}'s labels mean, where the file does not settle it: "
        "brats2018, brats2023, brats2024, brats2015, ped2024, msd, hd-glio, binary, or a mapping "
        "such as 1=edema,2=core,3=enhancing,4=ignore",
    )


def add_challenge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--challenge",
        choices=("glioma", "meningioma", "metastases"),
        help="whose lesion-wise rule to use; by default the truth's own, or else glioma",
    )


def add_register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-register",
        "--resample",
        dest="register",
        action="store_false",
        help="do not register: put the sequences on one grid by their headers alone",
    )


def add_reference(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reference",
        type=str.lower,
        choices=SEQUENCES,
        help="the sequence on whose voxels the labels lie; by default the first of these",
    )


def add_channels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--channels",
        type=lambda text: text.split(","),
        default=[],
        metavar="NAMES",
        help="what each channel of a stack or colour picture is, such as t1,flair,t1ce",
    )


def add_root(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, metavar="ROOT", help="a folder of cases, or their table")


def add_case(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="CASE",
        help="a case folder, a DICOM export, a volume or a picture",
    )
    _add_statements(parser)


def add_scan(parser: argparse.ArgumentParser, purpose: str) -> None:
    """For a command that can do without a scan."""
    parser.add_argument("--scan", dest="path", type=Path, metavar="CASE", help=purpose)
    add_reference(parser)
    _add_statements(parser)


def _add_statements(parser: argparse.ArgumentParser) -> None:
    for name in SEQUENCES:
        parser.add_argument(
            f"--{name}", metavar="FILE", help="state it: a file, a series number in CASE, or none"
        )
    add_channels(parser)
    add_register(parser)
    parser.set_defaults(usage_error=parser.error)


def case_from(arguments: argparse.Namespace) -> "Case":
    stated = {name: text for name in SEQUENCES if (text := getattr(arguments, name))}
    if arguments.path is None and not stated:
        arguments.usage_error("give a CASE, or its files with --flair, --t1ce, --t1 and --t2")
    from fuzzyseg.io.discovery import find_case

    return find_case(arguments.path, stated, arguments.channels)


def scan_from(arguments: argparse.Namespace) -> "Scan | None":
    if arguments.path is None and not any(getattr(arguments, name) for name in SEQUENCES):
        return None
    case = case_from(arguments)
    return fuzzyseg.load(case, register=arguments.register, reference=arguments.reference)


def add_repeated(
    parser: argparse.ArgumentParser,
    flag: str,
    kind: Callable[[str], object],
    metavar: str,
    text: str,
) -> None:
    help_text = f"{text}; repeatable"
    parser.add_argument(
        flag, type=kind, action="append", default=[], metavar=metavar, help=help_text
    )


def add_methods(parser: argparse.ArgumentParser) -> None:
    add_repeated(parser, "--method", method_name, "NAME", METHOD_HELP)
    add_repeated(parser, "--recipe", Path, "FILE", "a saved recipe, named after its file")
    parser.add_argument(
        "--published", action="store_true", help="run each --method as its paper does"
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
    # The model comes first, as it decides which method the other settings belong to.
    for name, value in sorted(arguments.set, key=lambda pair: pair[0] != "model"):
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
