"""Many cases: finding them, running a batch, and exporting what was reviewed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fuzzyseg.api import inputs
from fuzzyseg.api.inputs import CasesLike, ConventionLike, MethodLike
from fuzzyseg.cohort import export as exporting
from fuzzyseg.cohort.batch import Batch, run_batch
from fuzzyseg.cohort.entries import Entry, Options
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.io import discovery
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.case_table import CaseTable
from fuzzyseg.io.cases import checked
from fuzzyseg.methods import DEFAULT_METHOD


def find_cases(root: str | Path, *, channels: Sequence[str] = (), check: bool = False) -> CaseTable:
    """The cases under a folder, or in a table, with the evidence for each file.

    Parameters
    ----------
    root : str or Path
    channels : sequence of str, optional
        What each channel of a stack or a colour picture is.
    check : bool
        Also read every case, which finds a scan that is a mask, a truth that is none, and each
        truth's convention.

    Returns
    -------
    CaseTable
        A list of cases. `rows()` suits ``pandas.DataFrame``, `reasons()` says why each other image
        was left out, and `save` writes a CSV file to edit.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.find_cases("cohort")
    <CaseTable: 3 cases, 3 with truth, 0 with a question>
    """
    table, done = discovery.find_cases(Path(root), channels=channels), list[Case]()

    def check_one(case: Case) -> Case:
        with quietly():
            done.append(case := checked(case))
        report("Checking the cases", len(done) / len(table))
        return case

    if check:
        table[:] = in_parallel(check_one, table)
    return table


def batch(
    cases: CasesLike,
    output: str | Path,
    methods: Sequence[MethodLike] = (),
    *,
    predictions: Sequence[str | Path] = (),
    published: bool = False,
    truth_convention: ConventionLike = None,
    prediction_convention: ConventionLike = None,
    challenge: str | None = None,
    register: bool = True,
    reference: str | None = None,
    pictures: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Batch:
    """Segment and score a cohort, and write masks, tables and a report. A rerun resumes.

    Parameters
    ----------
    cases : str, Path or sequence of Case
        A folder, a table of cases, or what `find_cases` gives.
    output : str or Path
    methods : sequence of str, Path or Recipe
        Names, recipes or recipe files. By default `auto`, unless there are `predictions`.
    predictions : sequence of str or Path
        Folders of another tool's masks, named after the cases.
    published : bool
        Run each named method as its paper does.
    truth_convention, prediction_convention, challenge
        As in `score`.
    register : bool
    reference : str, optional
        The sequence on whose voxels the masks lie, in the cases that have it.
    pictures : bool
        If false, the report shows no patient.
    workers : int, optional
        Use this many processes, which a script must start under ``if __name__ == "__main__"``.
        By default the cases run on threads, which need no such guard.
    scheduler : str, optional
        The address of an existing Dask cluster.

    Returns
    -------
    Batch
        A list of rows, as ``pandas.DataFrame`` takes them, with the `failures` by case.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.batch("cohort", "results", ["fcm"])
    <Batch: 3 rows of 3 cases, 0 failed>
    """
    if reference not in (None, *SEQUENCES):
        raise InputError(f"The reference must be one of {', '.join(SEQUENCES)}, not '{reference}'.")
    folders = [Path(each) for each in predictions]
    recipes = inputs.named_recipes(methods or [DEFAULT_METHOD] * (not folders), published)
    true, predicted = map(inputs.as_convention, (truth_convention, prediction_convention))
    return run_batch(
        inputs.as_cases(cases, folders),
        [Entry(name, recipe) for name, recipe in recipes],
        Path(output),
        Options(not register, true, predicted, challenge, reference),
        predictions=folders,
        pictures=pictures,
        workers=workers,
        scheduler=scheduler,
    )


def export(
    results: str | Path,
    output: str | Path,
    method: str | None = None,
    *,
    convention: ConventionLike = None,
    layout: str = "flat",
    with_gone: bool = False,
) -> list[dict[str, Any]]:
    """Write one final mask for each case of a batch, and volumes.csv with each review's status.

    Parameters
    ----------
    results : str or Path
        The batch's output folder.
    output : str or Path
        A new or empty folder, or one that an export was cut short in.
    method : str, optional
        Whose mask a case gets if it is still to do; by default the batch's first.
    convention : str, optional
        That of all the masks. By default the one that they share, or else brats2023.
    layout : {"flat", "nnunet"}
        "nnunet" writes the accepted and corrected cases as a training set, with their scans.
    with_gone : bool
        Also write the masks of cases whose scans are no longer where the batch found them.

    Returns
    -------
    list of dict
        The rows of volumes.csv. One with no mask gives the cause under "failure".

    Examples
    --------
    >>> import fuzzyseg
    >>> _ = fuzzyseg.batch("cohort", "results", ["fcm"])
    >>> fuzzyseg.export("results", "final")[0]["status"]
    'to do'
    """
    return exporting.export(
        BatchFolder(Path(results).absolute()),
        Path(output),
        method,
        inputs.as_convention(convention),
        layout,
        with_gone,
    )
