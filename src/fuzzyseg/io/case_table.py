"""The table of cases, and its form as a CSV file that users can edit."""

import html
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.label_names import convention_named
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.io import challenges, formats, names
from fuzzyseg.io.archives import is_unpacked
from fuzzyseg.io.candidates import STATED, Candidate, Case
from fuzzyseg.io.json_files import check_folder_writable
from fuzzyseg.io.names import TRUTH
from fuzzyseg.io.tables import BLANK, plain, read_table, write_csv
from fuzzyseg.pipeline.source import Source

VERSION = 1
FILES = ("flair", "t1", "t1ce", "t2", UNKNOWN_SEQUENCE, TRUTH)
COLUMNS = ("case", "patient", "visit", *FILES, "convention", "truth_on", "question", "evidence")
_SYNONYMS = {"id": "case", "case_id": "case", "subject": "patient", "patient_id": "patient"}
_SYNONYMS |= {"session": "visit", "timepoint": "visit", "scan": UNKNOWN_SEQUENCE}
_EITHER, _UNSURE = " | ", " ?"
_UNCONFIRMED = "the table still marks it with a ?"
_LONGEST_NAME = 200  # bytes; a file name has at most 255
_NOT_A_FILE_NAME = re.compile(
    r"[/\\\x00-\x1f]" + r'|[<>:"|?*]|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)' * (os.name == "nt"), re.I
)
SeriesLister = Callable[[Path], list[Source]]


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
        rows = [dict(zip(COLUMNS, COLUMNS, strict=True)), *self.rows()]
        used = [name for name in COLUMNS if any(row[name] for row in rows[1:])]
        lines = ("".join(f"<td>{html.escape(row[name])}</td>" for name in used) for row in rows)
        return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"

    def reasons(self) -> dict[str, str]:
        """Every image that is not used, and why."""
        unused = (pair for case in self for pair in case.unused.items())
        return self.left_out | {
            f"{_spelled(source, self.root)} {source.title}".strip(): why for source, why in unused
        }

    def rows(self, folder: Path | None = None) -> list[dict[str, str]]:
        """Rows for ``pandas.DataFrame``. Paths are relative to `folder`, or to the root."""
        return [_row(case, folder or self.root) for case in self]

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write a CSV file. One that exists may hold edits, and is replaced only with `force`."""
        check_table_path(path := Path(path), force)
        if is_unpacked(self.root):
            raise InputError("A table cannot refer to the files inside a zip; unpack it first.")
        rows = [row | {"table_version": VERSION} for row in self.rows(path.absolute().parent)]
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
    cases: dict[str, Case] = {}
    series_under = cache(_series_under)  # for this reading only, as a folder may change
    for line, cells in rows:
        if [plain(cell) for cell in cells[: len(header)]] == header:
            continue
        try:
            case = _case(_cells_by_column(header, columns, cells), path.parent, series_under)
            if case and cases.setdefault(case.case_id.casefold(), case) is not case:
                raise InputError(f"The case '{case.case_id}' is listed twice.")
        except InputError as error:
            raise InputError(f"{path.name}, line {line}: {error}") from None
    if not cases:
        raise InputError(f"{path.name} lists no case.")
    return CaseTable(cases.values(), path.parent)


def source_named(text: str, folder: Path, series_under: SeriesLister | None = None) -> Source:
    """A file; FILE#N for a channel; or a folder of DICOM files, with #N for the series."""
    for spelling in (text, text.replace("\\", "/")):
        name, _, part = spelling.rpartition("#")
        for own, own_part in ((spelling, ""), (name, part)):
            path = Path(os.path.normpath(folder / Path(own).expanduser()))
            if own and os.path.exists(path):  # noqa: PTH110 - never raises, whatever the text
                is_series = formats.unwrapped(path).is_dir()
                listed = series_under or _series_under
                return (
                    _series(listed(path), path, own_part) if is_series else Source(path, own_part)
                )
    raise InputError(f"{Path(text).name} does not exist.")


def _series(listed: list[Source], folder: Path, number: str) -> Source:
    found = [each for each in listed if number in ("", each.part)]
    exact = [each for each in found if each.path == folder] or found
    if len(exact) != 1:
        which = f"series {number}" if number else "DICOM series"
        raise InputError(f"{folder.name} holds {len(exact) or 'no'} {which}, where one is needed.")
    return exact[0]


def _series_under(folder: Path) -> list[Source]:
    from fuzzyseg.io.dicom.series import list_series

    files = filter(formats.is_dicom, sorted(folder.rglob("*")))
    return [each.source for each in list_series(files)[0]]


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


def _case(row: dict[str, str], folder: Path, series_under: SeriesLister) -> Case | None:
    if not row.keys() & {"case", "patient", *FILES}:
        return None
    if row.get("table_version", "1").replace(",", ".").rstrip("0.") not in ("1", ""):
        raise InputError("The table is from a newer fuzzyseg, so upgrade this one.")
    drawn_on = row.get("truth_on", "").casefold() or None
    if drawn_on not in (None, *SEQUENCE_TITLES):
        raise InputError(f"truth_on must be flair, t1, t1ce or t2, not '{drawn_on}'.")
    candidates, fault = [], None
    for content in FILES:
        for text in filter(None, row.get(content, "").split(_EITHER)):
            doubt = _UNCONFIRMED if text.endswith("?") else None
            try:
                source = source_named(text.rstrip(_UNSURE), folder, series_under)
            except InputError as error:  # the other rows are still worth running
                source, fault = Source(folder / text), fault or f"{content}: {error}"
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
    return replace(
        case,
        patient=row.get("patient") or (known and known.patient) or patient or name,
        visit=row.get("visit") or visit,
        convention=convention,
        stated_convention=convention,
    )


def _row(case: Case, folder: Path) -> dict[str, str]:
    row = {"case": case.case_id, "patient": case.patient, "visit": case.visit}
    for content in FILES:
        row[content] = _EITHER.join(
            _spelled(each.source, folder) + _UNSURE * bool(each.doubt or case.fault)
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


def _spelled(source: Source, folder: Path) -> str:
    same_drive = source.path.drive == folder.drive
    path = Path(os.path.relpath(source.path, folder)) if same_drive else source.path
    return path.as_posix() + (f"#{source.part}" if source.part else "")
