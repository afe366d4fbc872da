"""Segment one case and save its labels."""

import argparse
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options
from fuzzyseg.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_case(parser)
    formats = ".nii.gz, .nii, .seg.nrrd, .mha or .dcm for a volume; .png for a picture"
    add("-o", "--output", type=Path, required=True, metavar="OUT", help=formats)
    options.add_recipe(parser)
    options.add_reference(parser)
    add("--brain-mask", type=Path, metavar="FILE", help="use this mask, not the automatic one")
    add("--save-recipe", type=Path, metavar="FILE", help="also write the recipe")
    add("--save-aligned", type=Path, metavar="FOLDER", help="also write the aligned sequences")
    add("--force", action="store_true", help="replace labels that are not an unedited result")


def run(arguments: argparse.Namespace) -> int:
    case, recipe = options.case_from(arguments), options.recipe_from(arguments)
    from fuzzyseg.core.sequences import SEQUENCE_TITLES
    from fuzzyseg.io import json_files, saving

    # Every refusal comes before the work.
    if arguments.save_recipe:
        json_files.check_writable(arguments.save_recipe, "recipe")
    scan = fuzzyseg.load(case, register=arguments.register, reference=arguments.reference)
    output = saving.output_path(arguments.output, scan.grid)
    others = saving.sequence_paths(scan, arguments.save_aligned) if arguments.save_aligned else []
    if any(each.resolve() == output.resolve() for each in [*others, arguments.save_recipe] if each):
        raise InputError(f"{output.name} cannot hold both the labels and something else.")
    try:
        inputs = [*case.scan_files, *filter(None, [arguments.brain_mask])]
        saving.check_replaceable(output, inputs, arguments.force)
    except saving.WouldReplace as error:
        raise InputError(f"{error} Choose another name, or add --force.") from None

    result = fuzzyseg.segment(scan, recipe, brain_mask=arguments.brain_mask)
    fuzzyseg.save(result, output, force=arguments.force)
    if arguments.save_recipe:
        fuzzyseg.save_recipe(result.recipe, arguments.save_recipe)
    if arguments.save_aligned:
        fuzzyseg.save_sequences(scan, arguments.save_aligned)
    print(f"{output}: {result.summary()} ({recipe.method}, {result.convention.name} labels)")
    if result.expected_dice is not None:
        print(f"  Expected Dice: {result.expected_dice:.2f}")
    for name, source in scan.sources.items():
        evidence = (
            f", {case.best(name)[0].why}"
            if source.frames or "voxels" in case.best(name)[0].why
            else ""
        )
        print(f"  {SEQUENCE_TITLES[name]}: {source.title}{evidence}")
    if not arguments.register and len(scan.sequences) > 1:
        print("Resampling by header is not registration: check that the sequences are aligned.")
    for line in (*result.notes, *(f"Check: {flag}" for flag in result.flags)):
        print(line)
    return 0
