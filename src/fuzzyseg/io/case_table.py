"""The table of cases, and its form as a CSV file that users can edit."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.label_names import convention_named
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.core.words import html_table
from fuzzyseg.io import archives, challenges, formats, names, pseudonyms
from fuzzyseg.io.addresses import Finder, address_of
from fuzzyseg.io.candidates import STATED, Candidate, Case
from fuzzyseg.io.contrast import with_contrast_judged
from fuzzyseg.io.json_files import check_folder_writable
from fuzzyseg.io.names import TRUTH
from fuzzyseg.io.tables import BLANK, plain, read_table, write_csv
from fuzzyseg.pipeline.source import Source

VERSION = 2
FILES = ("flair", "t1", "t1ce", "t2", UNKNOWN_SEQUENCE, TRUTH)
COLUMNS = (
    *("case", "patient", "visit", "date", *FILES),
    *("convention", "truth_on", "question", "evidence"),
)
_SYNONYMS = {"id": "case", "case_id": "case", "subject": "patient", "patient_id": "patient"}
_SYNONYMS |= {"session": "visit", "timepoint": "visit", "scan": UNKNOWN_SEQUENCE}
_SYNONYMS |= {"scan_date": "date", "study_date": "date"}
_EITHER, _UNSURE = " | ", " ?"
_UNCONFIRMED = "the table still marks it with a ?"
_LONGEST_NAME = 200  # bytes; a file name has at most 255
_NOT_A_FILE_NAME = re.compile(
    r"[/\\\x00-\x1f]" + r'|[<>:"|?*]|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)' * (os.name == "nt"), re.I
)
_DATE_LAYOUTS: tuple[str, ...] = (
    "%Y-%m-%d",
    "%Y%m%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%m-%y",
    "%m-%d-%y",
)
_DATE_LAYOUTS += ("%d-%b-%Y", "%d-%b-%y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y")  # with a month's name
_SHIFTED = (
    "Its folder holds a study that the table does not, so the row may now name another patient's "
    "series; write the table again with `fuzzyseg cases`."
)


class CaseTable(list[Case]):
    """A list of cases. `left_out` gives the reason for each file that belongs to none."""

    def __init__(
        self, cases: Iterable[Case], root: Path, left_out: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(cases)
        self.root, self.left_out = root, dict(left_out or {})

    def __repr__(self) -> str:
        questions, truths = sum(bool(c.question) for c in self), sum(bool(c.truth) for c in self)
        return f"<CaseTable: {len(self)} cases, {truths} with truth, {questions} with a question>"

    def _repr_html_(self) -> str:
        rows = self.rows()
        used = [name for name in COLUMNS if any(row[name] for row in rows)]
        return html_table([{name: row[name] for name in used} for row in rows])

    def reasons(self) -> dict[str, str]:
        """Every image that is not used, and why."""
        unused = (pair for case in self for pair in case.unused.items())
        return self.left_out | {
            f"{address_of(each, self.root)} {each.description}".strip(): why for each, why in unused
        }

    def rows(self, folder: Path | None = None) -> list[dict[str, str]]:
        """Rows for ``pandas.DataFrame``. Paths are relative to `folder`, or to the root."""
        return [_row(case, folder or self.root) for case in self]

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write a CSV file. One that exists may hold edits, and is replaced only with `force`."""
        check_table_path(path := Path(path), force)
        if archives.root_of(self.root):
            raise InputError("A table cannot refer to the files inside a zip; unpack it first.")
        judged = in_parallel(with_contrast_judged, self)  # a table's T1 counts as stated
        rows = [_row(case, path.absolute().parent) | {"table_version": VERSION} for case in judged]
        write_csv(path, rows, COLUMNS, encoding="utf-8-sig")  # so that Excel keeps the letters


def check_table_path(path: Path, force: bool) -> None:
    check_folder_writable(path)
    if path.suffix.lower() != ".csv":
        raise InputError(f"A table of cases is saved as .csv, not as {path.name}.")
    if path.exists() and path.stat().st_size and not force:
        raise InputError(f"{path.name} exists; choose another name, or add --force.")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt") and not path.is_dir()


def read_case_table(path: Path) -> CaseTable:
    header, rows = read_table(
        path,
        lambda cells: any(_column(cell) in SEQUENCE_TITLES for cell in cells),
        "a column headed flair, t1, t1ce, t2 or image",
    )
    columns = [_column(cell) for cell in header]
    if twice := next((each for each in columns if each and columns.count(each) > 1), None):
        raise InputError(f"{path.name} has two columns for '{twice}'.")
    cases, dates, finder = dict[str, Case](), [], Finder(path.parent)
    for line, cells in rows:
        if [plain(cell) for cell in cells[: len(header)]] == header:
            continue
        try:
            row = _cells_by_column(header, columns, cells)
            if case := _case(row, finder):
                if cases.setdefault(case.case_id.casefold(), case) is not case:
                    raise InputError(f"The case '{case.case_id}' is listed twice.")
                dates.append(row.get("date", ""))
        except InputError as error:
            raise InputError(f"{path.name}, line {line}: {error}") from None
    if not cases:
        raise InputError(f"{path.name} lists no case.")
    listed = _with_dates(list(cases.values()), dates)
    return CaseTable(_with_ranks_checked(listed, finder), path.parent)


def _column(title: str) -> str:
    """What a heading means, or "" for a column of the user's own."""
    title = title.replace(" ", "_")
    if title in (*COLUMNS, "table_version") or title in _SYNONYMS:
        return _SYNONYMS.get(title, title)
    name = names.parse(re.sub("_?(path|file)(name)?", "", title))
    is_plain = name.content in FILES and not (name.owner or name.numbers or name.doubt)
    return str(name.content) if is_plain and title not in ("label", "labels") else ""


def _cells_by_column(header: list[str], columns: list[str], cells: list[str]) -> dict[str, str]:
    row = {}
    if any(map(str.strip, cells[len(header) :])):
        raise InputError("It has more cells than there are headings.")
    for title, column, cell in zip(header, columns, cells, strict=False):
        cell = cell.strip().removeprefix("'")
        is_image = formats.is_volume(Path(cell)) or formats.is_picture(Path(cell))
        if not column and is_image:
            if title not in ("label", "labels"):
                raise InputError(f"The column '{title}' names images; head it {', '.join(FILES)}.")
            column = TRUTH
        if column and plain(cell) not in (*BLANK, "none"):
            row[column] = cell
    return row


def _version(row: dict[str, str]) -> int:
    """A spreadsheet may have written it as 1.0."""
    number = re.sub("[.,]0*$", "", row.get("table_version", "1"))
    return int(number) if number.isdecimal() else VERSION + 1


def _case(row: dict[str, str], finder: Finder) -> Case | None:
    if not row.keys() & {"case", "patient", *FILES}:
        return None
    if _version(row) > VERSION:
        raise InputError("The table is from a newer fuzzyseg, so upgrade this one.")
    drawn_on = row.get("truth_on", "").casefold() or None
    if drawn_on not in (None, *SEQUENCE_TITLES):
        raise InputError(f"truth_on must be flair, t1, t1ce or t2, not '{drawn_on}'.")
    candidates, fault = [], None
    for content in FILES:
        for text in filter(None, row.get(content, "").split(_EITHER)):
            doubt = _UNCONFIRMED if text.endswith("?") else None
            try:
                source = finder.source(text.rstrip(_UNSURE))
            except InputError as error:  # the other rows are still worth running
                source, fault = Source(finder.folder / text), fault or f"{content}: {error}"
            on = drawn_on if content == TRUTH else None
            candidates.append(Candidate(source, content, STATED, doubt=doubt, drawn_on=on))
    if len({each.source for each in candidates}) < len(candidates) and not fault:
        fault = "One image is given for two things."
    if UNKNOWN_SEQUENCE in row and row.keys() & set(FILES[:4]):
        fault = "Give either its sequences or one image."
    if not candidates:
        raise InputError("It names no image.")
    first = candidates[0].source.path
    name = row.get("case") or "_".join(filter(None, map(row.get, ("patient", "visit"))))
    name = name or names.parse(formats.stem(first)).case or first.parent.name
    if _NOT_A_FILE_NAME.search(name) or name[0] == "." or len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"'{name[:40]}' cannot name a case, since it cannot name a file.")
    known, (patient, visit) = challenges.known_case(name), names.patient_and_visit(name)
    convention = convention_named(row["convention"]) if "convention" in row else None
    case = Case(name, tuple(candidates), layout="a table", fault=fault)
    stated = row.get("patient", "")
    if case.study and _version(row) == 1 and re.fullmatch(r"patient-\d+", stated):
        stated = ""  # version 1 counted each export's patients from 1
    in_headers = case.study and pseudonyms.patient_name(case.study)
    return replace(
        case,
        patient=stated or in_headers or (known and known.patient) or patient or name,
        visit=row.get("visit") or visit,
        convention=convention,
        stated_convention=convention,
    )


def _row(case: Case, folder: Path) -> dict[str, str]:
    row = {"case": case.case_id, "patient": case.patient, "visit": case.visit}
    row["date"] = f"{case.stated_date:%Y-%m-%d}" if case.stated_date else ""
    for content in FILES:
        row[content] = _EITHER.join(
            address_of(each.source, folder) + _UNSURE * bool(each.doubt or case.fault)
            for each in case.best(content)
        )
    truths, convention = case.best(TRUTH), case.stated_convention
    used = (f"{name}: {each.why}" for name in FILES for each in case.best(name)[:1])
    truth_question = case.truth_fault or case.question_about(TRUTH)
    return row | {
        "convention": convention.name if convention else "",
        "truth_on": (truths[0].drawn_on or "") if truths else "",
        "question": " ".join(filter(None, [case.question, truth_question])),
        "evidence": f"Found by {case.layout}. {'; '.join(used)}.",
    }


def _with_dates(cases: list[Case], cells: list[str]) -> list[Case]:
    """One format must fit the whole column. Only follow-up needs dates, so a doubt waits for it."""
    readings = set()
    for layout in _DATE_LAYOUTS:
        with suppress(ValueError):
            days = (re.split(r"[ T]+\d+:", cell)[0] for cell in cells)
            plain_days = (re.sub(r"[./, ]+", "-", day) for day in days)
            readings.add(tuple(datetime.strptime(d, layout) if d else None for d in plain_days))
    if len(readings) == 1:
        return [replace(c, stated_date=d) for c, d in zip(cases, readings.pop(), strict=True)]
    cause = "can be read in two ways" if readings else "are not all dates of one format"
    fault = f"The table's dates, such as '{max(cells)}', {cause}; write them as in 2024-12-31."
    return [replace(case, date_fault=fault) for case in cases]


def _with_ranks_checked(cases: list[Case], finder: Finder) -> list[Case]:
    """Version 1 named a series by its rank in a heap, which shifts when a study is added."""
    named = {case.study.uid for case in cases if case.study}

    def has_shifted(source: Source) -> bool:
        if source not in finder.by_rank:
            return False
        number = source.part.partition(".")[0] + "."
        rivals = (each for each in finder.series_under(source.path) if each.part.startswith(number))
        return any(each.study and each.study.uid not in named for each in rivals)

    return [
        replace(case, fault=_SHIFTED) if any(map(has_shifted, case.images.values())) else case
        for case in cases
    ]
