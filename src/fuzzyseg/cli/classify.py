"""Learn your own tumour classes from the statistics, or apply what was learnt."""

import argparse
import os
import sys
from pathlib import Path

from fuzzyseg.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    fit = actions.add_parser("fit", help="fit and cross-validate a classifier")
    fit.add_argument("root", type=Path, metavar="ROOT", help="cases, in a subfolder for each class")
    fit.add_argument("-o", "--output", type=Path, required=True, metavar="CLASSIFIER")
    fit.add_argument("--classes", type=Path, metavar="CSV", help="take the classes from a table")
    fit.add_argument("--column", default="class", metavar="NAME", help="its column of classes")
    options.add_recipe(fit)
    fit.set_defaults(action=_fit)
    apply = actions.add_parser("apply", help="print each case's class, as CSV")
    apply.add_argument("classifier", type=Path, metavar="CLASSIFIER")
    apply.add_argument("root", type=Path, metavar="PATH", help="a case, or a folder of them")
    apply.set_defaults(action=_apply)
    for action in (fit, apply):
        options.add_resample(action)


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.action(arguments))


def _fit(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress
    from fuzzyseg.cohort.classifier import classes_from_folders, fit_classifier, save_classifier
    from fuzzyseg.cohort.features import measure_cases
    from fuzzyseg.io.discovery import find_cases
    from fuzzyseg.io.json_files import check_writable
    from fuzzyseg.io.tables import read_classes

    recipe = options.recipe_from(arguments).replace(this_case_only=None)
    cases = find_cases(arguments.root)
    check_writable(arguments.output, "classifier")
    if arguments.classes:
        ids, files = [c.case_id for c in cases], [c.paths[0].name for c in cases]
        classes = read_classes(arguments.classes, arguments.column, ids, files)
    else:
        classes = classes_from_folders(cases, Path(os.path.abspath(arguments.root)))  # noqa: PTH100
    with showing_progress():
        labelled = [case for case in cases if case.case_id in classes]
        measured, failed = measure_cases(labelled, recipe, arguments.resample)
    _list({c.case_id: "It has no class." for c in cases if c.case_id not in classes} | failed)
    classifier = fit_classifier(measured, classes, recipe)
    save_classifier(classifier, arguments.output)
    check = classifier.validation
    print(
        f"Balanced accuracy {check.balanced_accuracy:.3f} on held-out cases; chance is "
        f"{check.chance:.3f}, and shuffled classes gave {check.shuffled:.3f} "
        f"(p = {check.p_value:.2f}).\n{check.cases} of {len(cases)} cases, "
        f"{check.distinct_images} different images, {check.folds} folds; classes: "
        f"{', '.join(classifier.classes)}. This is not a diagnosis.\n{arguments.output}"
    )
    return 0


def _apply(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress
    from fuzzyseg.cohort.classifier import load_classifier
    from fuzzyseg.cohort.features import measure_cases
    from fuzzyseg.io.discovery import find_cases
    from fuzzyseg.io.tables import csv_text

    classifier, cases = load_classifier(arguments.classifier), find_cases(arguments.root)
    with showing_progress():
        measured, failed = measure_cases(cases, classifier.recipe, arguments.resample)
    rows = []
    for case in measured:
        if case.kind not in classifier.kinds:
            known = " or ".join(classifier.kinds)
            failed[case.case_id] = f"It is a {case.kind}, and the classifier knows only a {known}."
            continue
        name, probability = max(
            classifier.probabilities(case.statistics).items(), key=lambda p: p[1]
        )
        rows.append({"case": case.case_id, "class": name, "probability": round(probability, 4)})
    print(*csv_text(rows, ("case", "class", "probability")).splitlines(), sep="\n")
    _list(failed)
    return 1 if failed else 0


def _list(left_out: dict[str, str]) -> None:
    for case_id, reason in left_out.items():
        print(f"fuzzyseg: {case_id} was left out: {reason}", file=sys.stderr)
