"""What a batch compares: recipes to run, and folders of other tools' predictions."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import fuzzyseg
from fuzzyseg.cohort.folder import CORRECTIONS
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.io import formats
from fuzzyseg.io.discovery.listing import list_files
from fuzzyseg.io.images import mark_of
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.io.recipes import recipe_document
from fuzzyseg.pipeline.labels import LabelMap, values_in
from fuzzyseg.pipeline.recipe import Recipe

_MOST_SAMPLED = 12


@dataclass(frozen=True)
class Options:
    """How cases are read and scored."""

    resample: bool = False  # trust the headers, and do not register
    truth_convention: Convention | None = None
    prediction_convention: Convention | None = None
    challenge: str | None = None  # whose lesion-wise rule applies, if not the truth's own
    reference: str | None = None  # the sequence on whose voxels the masks lie


@dataclass(frozen=True)
class Entry:
    """One column of the comparison: a recipe, or else a folder of predictions."""

    name: str
    recipe: Recipe | None = None
    predictions: Path | None = None
    files: dict[str, list[Path]] = field(default_factory=dict)  # predictions, by case
    conventions: tuple[Convention, ...] = (BINARY,)  # that the folder's predictions may follow

    def plan(self, options: Options, folder: Path) -> dict[str, Any]:
        """All that decides this entry's rows in the batch `folder`, apart from the scans."""
        plan: dict[str, Any] = {"fuzzyseg": fuzzyseg.__version__, "resample": options.resample}
        plan["truth_convention"] = options.truth_convention and options.truth_convention.name
        plan |= {"challenge": options.challenge} if options.challenge else {}
        plan |= {"reference": options.reference} if options.reference else {}
        if self.recipe:
            return plan | {"recipe": recipe_document(self.recipe, folder)}
        convention = options.prediction_convention and options.prediction_convention.name
        plan["usual_conventions"] = [each.name for each in self.conventions]
        return plan | {"predictions": self.name, "prediction_convention": convention}

    def read(self, path: Path) -> LabelMap:
        """A file with under two labels follows the others, or its misses would go unscored."""
        labels = read_labels(path)
        values = values_in(labels.labels)
        if len(values) > 1 or mark_of(path):
            return labels
        fitting = tuple(each for each in self.conventions if each.allows(values))
        return replace(labels, candidates=fitting or labels.candidates)

    def prediction(self, case_id: str) -> Path:
        found = self.files.get(case_id.casefold(), [])
        if len(found) != 1:
            cause = (
                " and ".join(path.name for path in found) + " both fit" if found else "none fits"
            )
            raise InputError(
                f"One prediction in {self.name} must be named for this case, but {cause}."
            )
        return found[0]


def prediction_entry(folder: Path, case_ids: Mapping[str, str]) -> Entry:
    """A file belongs to the longest case ID that its name starts with, up to a separator.

    `case_ids` maps each case's own name to its name in the batch.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of predictions.")
    known = {own.casefold(): in_batch.casefold() for own, in_batch in case_ids.items()}
    files: dict[str, list[Path]] = {}
    listing = list_files(folder.absolute())
    for file in (*listing.images, *(each for each in listing.others if each.suffix == ".dcm")):
        name = formats.stem(file).casefold()
        # x_pred belongs to x, but x_2 is another case.
        ends = [
            at for at, char in enumerate(name) if char in "_-. " and name[at + 1 :][:1].isalpha()
        ]
        if case := next((name[:at] for at in (None, *ends[::-1]) if name[:at] in known), None):
            files.setdefault(known[case], []).append(file)
    usual = _usual_conventions([paths[0] for paths in files.values()])
    return Entry(folder.resolve().name, predictions=folder, files=files, conventions=usual)


def _usual_conventions(paths: list[Path]) -> tuple[Convention, ...]:
    for path in paths[:_MOST_SAMPLED]:
        with suppress(InputError):  # its own case will report it
            labels = read_labels(path)
            if (
                len(values_in(labels.labels)) > 1
                and labels.candidates
                and BINARY not in labels.candidates
            ):
                return labels.candidates
    return (BINARY,)


def check_names(entries: Iterable[Entry]) -> None:
    taken = {CORRECTIONS, "scores.csv", "report.html", "lesions.csv", "history.csv"}
    taken |= {"corrected", "accepted"}  # the methods in the rows of a person's masks
    for entry in entries:
        name = entry.name.casefold()
        if name in taken or name.startswith(".") or not name or Path(name).name != name:
            raise InputError(
                f"The name '{entry.name}' is reserved or used twice in this batch; "
                "rename the recipe file or the folder."
            )
        taken.add(name)
