"""Running a cohort on Dask."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fuzzyseg.cohort.entries import Entry, Options, check_names
from fuzzyseg.cohort.folder import BatchFolder, Record
from fuzzyseg.cohort.worker import CaseOutcome, Job, process_case
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.core.kernels import thread_count
from fuzzyseg.core.progress import checkpoint, report
from fuzzyseg.io.discovery import CaseFiles
from fuzzyseg.io.tables import write_csv

_BYTES_PER_WORKER = 1_500_000_000
_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class BatchOutcome:
    folder: BatchFolder
    records: list[Record]
    failures: dict[str, list[str]]  # causes, by case
    computed: int

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [row for record in self.records for row in record.rows]


def run_batch(
    cases: Sequence[CaseFiles],
    entries: Sequence[Entry],
    output: Path,
    options: Options | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> BatchOutcome:
    """Write masks, scores.csv and report.html. Each finished case is reported as a CaseOutcome.

    The table also keeps earlier runs' methods in the same folder, for cases that are unchanged.
    """
    from fuzzyseg.cohort.report import write_report  # matplotlib, which workers do without

    check_names(entries)
    if any(case.paths[0].parent.resolve().is_relative_to(output.resolve()) for case in cases):
        raise InputError(f"{output} holds the scans themselves; choose another output folder.")
    folder, options = BatchFolder(output.absolute()), options or Options()
    plans = {entry.name: entry.plan(options, folder.root) for entry in entries}
    job = Job(folder, list(entries), options, plans | folder.begin(plans))
    report("Starting workers", 0.0)
    finished: dict[str, CaseOutcome] = {}
    with _client(scheduler, min(workers or _default_workers(), len(cases))) as client:
        for outcome in _outcomes(client, cases, job):
            finished[outcome.case_id] = outcome
            report(f"{len(finished)} of {len(cases)} cases", len(finished) / len(cases), outcome)
    ordered = [finished[case.case_id] for case in cases]
    batch = BatchOutcome(
        folder,
        [record for outcome in ordered for record in outcome.records],
        {outcome.case_id: outcome.failures for outcome in ordered if outcome.failures},
        sum(outcome.computed for outcome in ordered),
    )
    write_csv(folder.scores, batch.rows, ("case", "method", "region"))
    report("Writing the report", 1.0)
    write_report(job, cases, batch.records, batch.failures)
    return batch


def _default_workers() -> int:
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


def _outcomes(client: Any, cases: Sequence[CaseFiles], job: Job) -> Iterator[CaseOutcome]:
    from distributed import KilledWorker, as_completed

    futures = {
        client.submit(partial(process_case, case, job.narrowed(case)), pure=False): case.case_id
        for case in cases
    }
    waiting = as_completed(futures, loop=client.loop)
    while futures:
        if not waiting.has_ready():
            checkpoint()
            time.sleep(_POLL_SECONDS)
            continue
        future = next(waiting)
        case_id = futures.pop(future)
        try:
            yield future.result()
        except KilledWorker:
            yield CaseOutcome(
                case_id, failures=["Its worker died every time, as if out of memory."]
            )
        except Exception as error:
            yield CaseOutcome(case_id, failures=[explain(error)])
