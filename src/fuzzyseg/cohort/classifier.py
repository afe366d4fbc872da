"""A logistic regression from a tumour's statistics to the user's own classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from fuzzyseg.cohort.features import Measured, duplicate_groups
from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.statistics import STATISTICS
from fuzzyseg.core.settings import Settings
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.json_files import read_with_version, write_versioned
from fuzzyseg.io.recipes import recipe_document, stored_recipe
from fuzzyseg.pipeline.recipe import Recipe

VERSION = 3
_FOLDS = 5
_SHUFFLES = 99


class Validation(Settings):
    """Balanced accuracy on held-out cases, beside what luck gives."""

    cases: int
    distinct_images: int
    folds: int
    balanced_accuracy: float
    chance: float
    shuffled: float  # the mean with the classes shuffled
    p_value: float  # the share of shuffles that did as well


class Classifier(Settings):
    """Plain numbers: standardise the statistics, then take a softmax of one score a class."""

    recipe: Recipe
    kinds: tuple[str, ...]  # of the images that it was fitted to
    statistics: tuple[str, ...]
    classes: tuple[str, ...]
    means: tuple[float, ...]
    scales: tuple[float, ...]
    weights: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]
    validation: Validation

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        rows = {len(row) for row in (self.means, self.scales, *self.weights)}
        counts = {len(self.classes), len(self.weights), len(self.intercepts)}
        if self.statistics != STATISTICS or rows != {len(STATISTICS)} or len(counts) > 1:
            raise InputError("The classifier's numbers do not match its statistics and classes.")
        if min(self.scales) <= 0 or len(self.classes) < 2:
            raise InputError("A classifier needs positive scales and at least two classes.")
        return self

    def probabilities(self, statistics: Sequence[float]) -> dict[str, float]:
        standard = np.subtract(statistics, self.means) / self.scales
        scores = np.dot(self.weights, standard) + self.intercepts
        odds = np.exp(scores - scores.max())
        return dict(zip(self.classes, (odds / odds.sum()).tolist(), strict=True))


def save_classifier(classifier: Classifier, path: Path) -> None:
    recipe = {"recipe": recipe_document(classifier.recipe, path.parent)}
    write_versioned(path, "classifier", VERSION, classifier.model_dump(mode="json") | recipe)


def load_classifier(path: Path) -> Classifier:
    document, version = read_with_version(path, "classifier", VERSION)
    try:
        if isinstance(recipe := document.get("recipe"), dict):
            document["recipe"] = stored_recipe(recipe, path.parent, before_models=version < 2)
        return Classifier(**document)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def classes_from_folders(cases: Sequence[Case], root: Path) -> dict[str, str]:
    """Each case's folder at the first level under `root` where they differ."""
    trails = {case.case_id: case.primary.files[0].parent.relative_to(root).parts for case in cases}
    for level in range(max(map(len, trails.values()))):
        classes = {case: trail[level] for case, trail in trails.items() if len(trail) > level}
        if len(set(classes.values())) > 1:
            return classes
    raise InputError(f"{root.name} has no subfolder for each class; give a table of classes.")


def fit_classifier(
    measured: Sequence[Measured], classes: Mapping[str, str], recipe: Recipe
) -> Classifier:
    if not measured:
        raise InputError("No case has both a class and a tumour to measure.")
    features = np.array([each.statistics for each in measured])
    labels = np.array([classes[each.case_id] for each in measured])
    validation = cross_validate(features, labels, duplicate_groups(measured), recipe.seed)
    scaler, regression = (step for _, step in _model().fit(features, labels).steps)
    weights, intercepts = regression.coef_, regression.intercept_
    if len(weights) == 1:  # for two classes scikit-learn keeps the second one's score only
        weights, intercepts = np.vstack([0 * weights, weights]), np.append(0, intercepts)
    return Classifier(
        recipe=recipe,
        kinds=tuple(sorted({each.kind for each in measured})),
        statistics=STATISTICS,
        classes=regression.classes_.tolist(),
        means=scaler.mean_.tolist(),
        scales=scaler.scale_.tolist(),
        weights=weights.tolist(),
        intercepts=intercepts.tolist(),
        validation=validation,
    )


def cross_validate(features: Array, labels: Array, groups: Array, seed: int) -> Validation:
    """Cases that share a group are never split between training and testing."""
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    images = Counter(dict.fromkeys(labels.tolist(), 0))
    images.update(labels[firsts].tolist())
    rarest, count = images.most_common()[-1]
    if len(images) < 2 or count < 3:
        raise InputError(
            "At least two classes with three different patients each are needed, but "
            + (f"'{rarest}' has {count}." if len(images) > 1 else f"all are '{rarest}'.")
        )
    folds = StratifiedGroupKFold(min(_FOLDS, count), shuffle=True, random_state=seed)

    def accuracy(classes: Array) -> float:
        guesses = cross_val_predict(_model(), features, classes, groups=groups, cv=folds)
        return float(balanced_accuracy_score(classes, guesses))

    rng, real = np.random.default_rng(seed), accuracy(labels)
    shuffled = np.array(
        [accuracy(rng.permutation(labels[firsts])[group_of]) for _ in range(_SHUFFLES)]
    )
    return Validation(
        cases=len(labels),
        distinct_images=len(firsts),
        folds=folds.n_splits,
        balanced_accuracy=real,
        chance=1 / len(images),
        shuffled=float(shuffled.mean()),
        p_value=(1 + int((shuffled >= real).sum())) / (1 + _SHUFFLES),
    )


def _model() -> Any:
    from sklearn.linear_model import LogisticRegression  # applying a classifier needs none of this
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
    )
