"""Running a cohort, on threads or on Dask."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from fuzzyseg.cohort import shareable
from fuzzyseg.cohort.entries import Entry, Options, check_names, prediction_entry
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.publishing import publish
from fuzzyseg.cohort.register import enter
from fuzzyseg.cohort.stored_case import StoredCase
from fuzzyseg.cohort.tables import GONE
from fuzzyseg.cohort.worker import CaseOutcome, Job, process_case, record_failure
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.core.kernels import in_parallel, thread_count, threads
from fuzzyseg.core.progress import checkpoint, report
from fuzzyseg.io.atomic import PARTIAL_PATTERN
from fuzzyseg.io.candidates import Case

_BYTES_PER_WORKER = 1_500_000_000
_MOST_THREADS = 4  # each holds a case in memory
_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 15


class Batch(list[dict[str, Any]]):
    """The rows of a batch's cases, as ``pandas.DataFrame`` takes them.

    `failures` gives the causes by case, and `computed` counts the results that were not reused.
    `renamed` gives the name here of each case whose own belongs to another scan in the folder.
    `gone` names the folder's cases whose scans are no longer where they were.
    """

    def __init__(
        self, folder: BatchFolder, outcomes: Sequence[CaseOutcome], rows: list[dict[str, Any]]
    ) -> None:
        names = {each.case_id for each in outcomes}
        super().__init__(row for row in rows if row["case"] in names)
        self.folder, self.renamed = folder, dict[str, str]()
        self.failures = {each.case_id: each.failures for each in outcomes if each.failures}
        self.computed = sum(each.computed for each in outcomes)
        self.reused = sum(each.reused for each in outcomes)
        self.gone = sorted({row["case"] for row in rows if row["status"] == GONE})

    def __repr__(self) -> str:
        cases = len({row["case"] for row in self})
        return f"<Batch: {len(self)} rows of {cases} cases, {len(self.failures)} failed>"


def run_batch(
    cases: Sequence[Case],
    entries: Sequence[Entry],
    output: Path,
    options: Options,
    *,
    predictions: Sequence[Path] = (),
    pictures: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Batch:
    """Write masks, tables and the report. Each finished case is reported as a CaseOutcome.

    With no `workers` or `scheduler`, the cases run on threads of this process.
    """
    if any(case.primary.path.resolve().is_relative_to(output.resolve()) for case in cases):
        raise InputError(f"{output} holds the scans themselves; choose another output folder.")
    folder = BatchFolder(output.absolute())
    check_names([*entries, *(Entry(each.resolve().name) for each in predictions)])
    work = list(zip(cases, enter(folder, cases), strict=True))
    names = {own: each.name for case, each in work for own in (case.case_id, each.own_name)}
    entries = [*entries, *(prediction_entry(each, names) for each in predictions)]
    plans = {entry.name: entry.plan(options, folder.root) for entry in entries}
    folder.begin(plans, pictures)
    leftovers = list(folder.root.rglob(PARTIAL_PATTERN))
    job = Job(entries, plans, folder.methods(), options, pictures)
    finished, lock = dict[str, CaseOutcome](), threading.Lock()

    def finish(outcome: CaseOutcome) -> None:
        with lock:
            finished[outcome.case_id] = outcome
            report(f"{len(finished)} of {len(cases)} cases", len(finished) / len(cases), outcome)

    report("Starting", 0.0)
    if scheduler or min(workers or 1, len(cases)) > 1:
        with _client(scheduler, min(workers or 1, len(cases))) as client:
            _run_on(client, work, job, finish)
    else:
        with threads(1 if workers else min(thread_count(), _MOST_THREADS)):
            in_parallel(lambda pair: finish(process_case(*pair, job)), work)
    for path in leftovers:  # still there, so no other run is writing it
        path.unlink(missing_ok=True)
    report("Writing the report", 1.0)
    batch = Batch(folder, [finished[each.name] for _, each in work], publish(folder))
    batch.renamed = {case.case_id: each.name for case, each in work if case.case_id != each.name}
    return batch


def default_workers() -> int | None:
    """None, which means threads, unless there are cores enough to repay starting processes."""
    if thread_count() <= _MOST_THREADS:
        return None
    from distributed.system import MEMORY_LIMIT

    return max(1, min(thread_count(), MEMORY_LIMIT // _BYTES_PER_WORKER))


@contextmanager
def _client(scheduler: str | None, workers: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    if scheduler:
        try:
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(f"No Dask scheduler answers at {scheduler}.") from None
        with client:
            yield client
        return
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        # Dask serves HTTP even with no dashboard, on every interface unless it is given one.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def _run_on(
    client: Any,
    work: Sequence[tuple[Case, StoredCase]],
    job: Job,
    finish: Callable[[CaseOutcome], None],
) -> None:
    from distributed import KilledWorker, as_completed

    futures = {
        client.submit(partial(process_case, case, each, job.narrowed(each)), pure=False): each
        for case, each in work
    }
    waiting = as_completed(futures, loop=client.loop)
    while futures:
        if not waiting.has_ready():
            checkpoint()
            time.sleep(_POLL_SECONDS)
            continue
        future = next(waiting)
        stored = futures.pop(future)
        try:
            outcome = future.result()
        except Exception as error:
            died = isinstance(error, KilledWorker)
            cause = "Its worker died every time, as if out of memory." if died else explain(error)
            outcome = CaseOutcome(stored.name, failures=[cause])
            for entry in job.entries:
                record_failure(stored, entry.name, shareable.cause(cause))
        finish(outcome)
