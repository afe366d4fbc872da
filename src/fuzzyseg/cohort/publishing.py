"""Writing a batch's tables and its report, from all the records in its folder."""

import fuzzyseg
from fuzzyseg.cohort.content import fingerprint
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.register import stored_cases
from fuzzyseg.cohort.tables import CaseState, Row, history_rows, lesion_rows, score_rows
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.tables import write_csv_or_spare


def publish(folder: BatchFolder) -> list[Row]:
    """Gives the rows of scores.csv. Runs that share the folder each write the others' rows too."""
    with folder.lock():
        cases, methods = stored_cases(folder), folder.methods()
        states = [CaseState.of(case, methods) for case in cases if not case.is_history]
        rows = score_rows(states)
        write_csv_or_spare(folder.scores, rows, ("case", "method", "region"))
        write_csv_or_spare(folder.lesions, lesion_rows(states), ("case", "method", "lesion"))
        if (history := history_rows(cases)) or folder.history.exists():
            write_csv_or_spare(folder.history, history, ("was_called", "status", "note", "mask"))
        _write_page(folder, states, rows)
    return rows


def _write_page(folder: BatchFolder, states: list[CaseState], rows: list[Row]) -> None:
    """Unless it would be the same, as its charts take most of the time of resuming."""

    def stamp() -> bytes:
        return fingerprint([folder.report] * folder.report.is_file(), facts).encode()

    failures = [each.failure for state in states for each in state.listed().values()]
    reviews = [(state.case.name, state.review) for state in states]
    facts = repr((fuzzyseg.__version__, folder.index(), rows, failures, reviews))
    if not (last := folder.records / "report.stamp").exists() or last.read_bytes() != stamp():
        from fuzzyseg.cohort.report import page  # matplotlib is slow to import

        write_atomically(folder.report, page(folder, states).encode(errors="replace"))
        write_atomically(last, stamp())
