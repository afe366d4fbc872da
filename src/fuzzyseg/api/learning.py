"""Fitting to a user's own labelled cases: a recipe, a model or a classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from fuzzyseg.api import inputs
from fuzzyseg.api.inputs import CasesLike, ConventionLike, MethodLike
from fuzzyseg.cohort import classifier as classifiers
from fuzzyseg.cohort.classifier import Classifier
from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.features import measure_cases
from fuzzyseg.cohort.labeled import labeled_cases, with_corrections
from fuzzyseg.cohort.tuning import tune_cohort
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.network.settings import NO_MODEL, SHIPPED
from fuzzyseg.io.case_table import is_table
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.io.json_files import check_writable
from fuzzyseg.io.tables import read_classes
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.tuning.search import Tuned, optimizer_named
from fuzzyseg.tuning.space import Range

if TYPE_CHECKING:
    from fuzzyseg.training.run import Outcome


def tune(
    cases: CasesLike,
    method: MethodLike = DEFAULT_METHOD,
    *,
    optimizer: Literal["ga", "ica"] = "ga",
    population: int = 12,
    generations: int = 8,
    folds: int = 3,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    truth_convention: ConventionLike = None,
    register: bool = True,
) -> Tuned:
    """Search a method's settings for the highest Dice, and cross-validate by patient.

    Parameters
    ----------
    cases : str, Path or sequence of Case
        Those with ground truth are used.
    method : str, Path or Recipe
    optimizer : {"ga", "ica"}
    population, generations, folds : int
    ranges : mapping of str to (low, high), optional
        Tune only these settings.
    truth_convention : str, optional
    register : bool

    Returns
    -------
    Tuned
        With the `recipe`, and its mean Dice by `default`, `fitted` and `held_out`.

    Examples
    --------
    >>> import fuzzyseg
    >>> tuned = fuzzyseg.tune("cohort", "fcm", population=4, generations=2)
    >>> tuned.fitted >= tuned.default
    True
    """
    if optimizer not in ("ga", "ica"):
        raise InputError(f"The optimizer is 'ga' or 'ica', not '{optimizer}'.")
    recipe = inputs.as_recipe(method)
    logarithmic = {name for name, about in recipe.settings.describe().items() if about.log}
    limits = {name: Range(*pair, name in logarithmic) for name, pair in (ranges or {}).items()}
    search = optimizer_named(optimizer, population, generations)
    options = Options(not register, inputs.as_convention(truth_convention))
    return tune_cohort(inputs.as_cases(cases), recipe, search, limits or None, folds, options)


def train(
    cases: CasesLike,
    output: str | Path,
    *,
    start: str | Path = SHIPPED,
    corrections: str | Path | None = None,
    steps: int | Sequence[int] = 600,
    batch_size: int = 2,
    set_aside: float | str | Path = 0.2,
    final_steps: int = 0,
    seed: int = 0,
    terms: str = "",
    networks: Sequence[str] = (),
    rate: float | None = None,
    force: bool = False,
    truth_convention: ConventionLike = None,
    register: bool = True,
) -> "Outcome":
    """Train `auto`'s networks further on labelled cases. The same call resumes after a stop.

    Parameters
    ----------
    cases : str, Path or sequence of Case
    output : str or Path
        The model to write, as .onnx.
    start : str or Path
        "shipped", a model's file, or "none" for random weights.
    corrections : str or Path, optional
        A batch's output folder, whose corrected and accepted masks are those cases' labels.
    steps : int or sequence of int
        Several are rounds, one after another.
    batch_size, seed : int
    set_aside : float, str or Path
        The patients to test on: a share of them, or those in a folder.
    final_steps : int
        After the test, train this much more on all patients.
    terms : str
        Terms of use, recorded in a model made from random weights.
    networks : sequence of str
        Train only these, each for all the `steps`. By default, all that the cases can teach.
    rate : float, optional
        The learning rate, as a share of that from random weights. Fine-tuning uses 0.3.
    force : bool
        Replace a model that is already at `output`.
    truth_convention : str, optional
    register : bool

    Returns
    -------
    Outcome
        With the mean Dice `before` and `after` on the patients set aside.

    Examples
    --------
    >>> import fuzzyseg
    >>> outcome = fuzzyseg.train("cohort", "mine.onnx", steps=2)
    >>> len(outcome.set_aside)
    1
    """
    if missing := [name for name in ("torch", "onnx", "onnxscript") if not find_spec(name)]:
        raise InputError(
            f"Training needs {' and '.join(missing)}; install fuzzyseg's `train` extra, with "
            '`pip install ".[train]"` in its folder.'
        )
    from fuzzyseg.training import run

    found = inputs.as_cases(cases, [Path(corrections)] if corrections else [])
    found = with_corrections(found, Path(corrections)) if corrections else found
    loaders = labeled_cases(found, Options(not register, inputs.as_convention(truth_convention)))
    aside: float | frozenset[str]
    if isinstance(set_aside, str | Path):
        folder = Path(set_aside).resolve()
        inside = (c for c in found if c.primary.files[0].parent.resolve().is_relative_to(folder))
        if not (aside := frozenset(case.case_id for case in inside)):
            raise InputError(f"None of the cases is in {set_aside}.")
    else:
        aside = set_aside
    rounds = (steps,) if isinstance(steps, int) else tuple(steps)
    if min(*rounds, batch_size) < 1 or final_steps < 0 or seed < 0:
        raise InputError("Steps and the batch size must be 1 or more, and a seed 0 or more.")
    if rate is not None and not 0 < rate <= 10:
        raise InputError(f"The rate is a share above 0 and up to 10, not {rate}.")
    origin = None if str(start).lower() == NO_MODEL else str(start)
    plan = run.Plan(
        origin, rounds, batch_size, aside, final_steps, seed, terms, tuple(networks), rate, force
    )
    outcome = run.train(loaders, Path(output), plan)
    return replace(outcome, unlabeled=tuple(case.case_id for case in found if not case.truth))


def fit_classifier(
    cases: str | Path,
    output: str | Path,
    method: MethodLike = DEFAULT_METHOD,
    *,
    classes: str | Path | Mapping[str, str] | None = None,
    column: str = "class",
    register: bool = True,
) -> tuple[Classifier, dict[str, str]]:
    """Learn your own classes from each tumour's statistics, cross-validated by patient.

    Parameters
    ----------
    cases : str or Path
        A folder with a subfolder for each class, or a table of cases.
    output : str or Path
        The classifier to write, as JSON.
    method : str, Path or Recipe
    classes : str, Path or mapping, optional
        A table with a `column` of classes, or each case's class.
    column : str
    register : bool

    Returns
    -------
    Classifier
        With its `validation`.
    dict
        The reason for each case that was left out.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.fit_classifier("graded", "grade.json", "fcm")[0].classes
    ('high', 'low')
    """
    recipe, table = inputs.as_recipe(method).replace(this_case_only=None), find_cases(Path(cases))
    check_writable(Path(output), "classifier")
    classes = cases if classes is None and is_table(Path(cases)) else classes
    if classes is None:
        classes = classifiers.classes_from_folders(table, table.root)
    elif isinstance(classes, str | Path):
        ids, files = [each.case_id for each in table], [each.primary.name for each in table]
        classes = read_classes(Path(classes), column, ids, files)
    labeled = [case for case in table if case.case_id in classes]
    measured, failed = measure_cases(labeled, recipe, not register)
    left_out = {case.case_id: "It has no class." for case in table if case.case_id not in classes}
    fitted = classifiers.fit_classifier(measured, classes, recipe)
    classifiers.save_classifier(fitted, Path(output))
    return fitted, left_out | failed


def classify(
    classifier: Classifier | str | Path, cases: CasesLike, *, register: bool = True
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """Give each case the likeliest of a classifier's classes. This is not a diagnosis.

    Parameters
    ----------
    classifier : Classifier, str or Path
    cases : str, Path or sequence of Case
    register : bool

    Returns
    -------
    list of dict
        Each case, its class and that one's probability.
    dict
        The reason for each case that was left out.

    Examples
    --------
    >>> import fuzzyseg
    >>> classifier, _ = fuzzyseg.fit_classifier("graded", "grade.json", "fcm")
    >>> list(fuzzyseg.classify(classifier, "case")[0][0])
    ['case', 'class', 'probability']
    """
    if not isinstance(classifier, Classifier):
        classifier = classifiers.load_classifier(Path(classifier))
    measured, failed = measure_cases(inputs.as_cases(cases), classifier.recipe, not register)
    rows = []
    for case in measured:
        if case.kind not in classifier.kinds:
            known = " or ".join(classifier.kinds)
            failed[case.case_id] = f"It is a {case.kind}, and the classifier knows only a {known}."
            continue
        name, chance = max(classifier.probabilities(case.statistics).items(), key=lambda p: p[1])
        rows.append({"case": case.case_id, "class": name, "probability": round(chance, 4)})
    return rows, failed
