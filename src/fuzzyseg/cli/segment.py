"""Segment one case and save its labels."""

import argparse
from pathlib import Path

from fuzzyseg.cli import options
from fuzzyseg.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="case folder, NIfTI or picture")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help=".nii.gz or .nii for a volume, .png for a picture",
    )
    options.add_recipe(parser)
    options.add_resample(parser)
    parser.add_argument(
        "--brain-mask", type=Path, metavar="FILE", help="use this mask, not the automatic one"
    )
    parser.add_argument("--save-recipe", type=Path, metavar="FILE", help="also write the recipe")
    parser.add_argument(
        "--force", action="store_true", help="replace OUT even if it is not an unedited result"
    )


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.io import json_files, label_files
    from fuzzyseg.io.cases import read_scan
    from fuzzyseg.io.discovery import find_case
    from fuzzyseg.io.recipes import save_recipe
    from fuzzyseg.pipeline.grid import GridMismatch
    from fuzzyseg.pipeline.run import run as run_recipe
    from fuzzyseg.pipeline.scan import SEQUENCE_TITLES

    recipe, case = options.recipe_from(arguments), find_case(arguments.path)
    if arguments.save_recipe:
        json_files.check_writable(arguments.save_recipe, "recipe")
    try:
        scan = read_scan(case, resample=arguments.resample)
        if arguments.brain_mask:
            scan = scan.with_brain(label_files.read_brain_mask(arguments.brain_mask, scan.grid))
        output = label_files.output_path(arguments.output, scan.grid)
        if arguments.save_recipe and arguments.save_recipe.resolve() == output.resolve():
            raise InputError(f"{output.name} cannot hold both the labels and the recipe.")
        if not arguments.force:
            label_files.check_replaceable(
                output, [*case.paths, *filter(None, [arguments.brain_mask])]
            )
    except GridMismatch as error:
        raise InputError(f"{error} Add --resample to do so.") from None
    except label_files.WouldReplace as error:
        raise InputError(f"{error} Choose another name, or add --force.") from None
    result = run_recipe(scan, recipe)
    label_files.write_labels(output, result.labels, result.grid, result.convention, force=True)
    if arguments.save_recipe:
        save_recipe(result.recipe, arguments.save_recipe)
    print(f"{output}: {result.summary()} ({recipe.method}, {result.convention.name} labels)")
    for name, source in scan.sources.items():
        print(f"  {SEQUENCE_TITLES[name]}: {source.name}")
    if arguments.resample:
        print("Resampling by header is not registration: check that the sequences are aligned.")
    for line in (*result.notes, *(f"Check: {flag}" for flag in result.flags)):
        print(line)
    return 0
