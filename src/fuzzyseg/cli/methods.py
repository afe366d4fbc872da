"""List the methods, or the settings of one."""

import argparse

from fuzzyseg.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", nargs="?", type=options.method_name, metavar="NAME")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.methods import METHODS
    from fuzzyseg.pipeline.recipe import Recipe

    if not arguments.method:
        for method in METHODS.values():
            print(f"{method.name:<9}{method.summary}")
        return 0
    recipe = Recipe.of(arguments.method)
    steps = {"preprocessing.": recipe.preprocessing, "cleanup.": recipe.cleanup}
    for prefix, settings in (("", recipe.settings), ("", recipe), *steps.items()):
        for name, about in settings.describe().items():
            limits = "" if about.high is None else f"{about.low:g} to {about.high:g} {about.unit}"
            allowed = ", ".join(about.choices) + ", a file" * bool(about.files)
            allowed = allowed or limits.strip() or "true, false"
            print(f"{prefix}{name}={getattr(settings, name)}  ({allowed})\n    {about.help}")
    print("sequences=  (any of flair,t2,t1ce,t1)\n    The sequences to use.")
    return 0
