"""CSV files that we write, and those that users write."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import formats
from fuzzyseg.io.atomic import write_atomically

MOST_BYTES = 8_000_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "-"}


def csv_text(rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> str:
    """Columns in order of first use. None is an empty cell; text can never run as a formula."""
    rows = list(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*columns, *(k for r in rows for k in r)])))
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def write_csv(
    path: Path,
    rows: Iterable[Mapping[str, object]],
    columns: Sequence[str] = (),
    encoding: str = "utf-8",
) -> None:
    write_atomically(path, csv_text(rows, columns).encode(encoding, errors="replace"))


def spare_name(table: Path) -> Path:
    """Where a table goes while another program, such as Excel, holds its own file."""
    return table.with_suffix(".new.csv")


def write_csv_or_spare(
    path: Path, rows: Sequence[Mapping[str, object]], columns: Sequence[str]
) -> None:
    try:
        write_csv(path, rows, columns)
    except InputError:
        write_csv(spare_name(path), rows, columns)
    else:
        spare_name(path).unlink(missing_ok=True)


def _inert(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def read_classes(
    path: Path, column: str, case_ids: Sequence[str], file_names: Sequence[str] = ()
) -> dict[str, str]:
    """The class of each case that the table names. Cases are in whichever column names most.

    A case may also go by its entry in `file_names`, unless another case has the same.
    """
    header, rows = read_table(
        path,
        lambda cells: plain(column) in cells and sum(map(bool, cells)) > 1,
        f"a column of cases and one headed '{column}'",
    )
    if header.count(plain(column)) > 1:
        raise InputError(f"{path.name} has two columns headed '{column}'.")
    class_column = header.index(plain(column))
    counts = Counter(map(plain, file_names))
    by_file = zip(map(plain, file_names), case_ids, strict=False)
    lookup = {name: case for name, case in by_file if counts[name] == 1} | _case_lookup(case_ids)

    def case_in(cells: list[str], index: int) -> str | None:
        cell = plain(cells[index]).removeprefix("'")
        return lookup.get(cell) or lookup.get(formats.stem(Path(cell)))

    others = [index for index in range(len(header)) if index != class_column]
    matches = {i: sum(bool(case_in(cells, i)) for _, cells in rows) for i in others}
    best = [index for index in others if matches[index] == max(matches.values()) > 0]
    if not best:
        raise InputError(f"No column of {path.name} names any case, such as '{case_ids[0]}'.")
    if len({tuple(case_in(cells, index) for _, cells in rows) for index in best}) > 1:
        best = [index for index in best if header[index] == "case"]
        if not best:
            raise InputError(
                f"Several columns of {path.name} could name the cases; head one 'case'."
            )

    classes: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, cells in rows:
        case, key = case_in(cells, best[0]), plain(cells[class_column])
        if case and key not in BLANK:
            name = spellings.setdefault(key, " ".join(cells[class_column].split()))
            if classes.setdefault(case, name) != name:
                raise InputError(
                    f"{path.name}, line {line}: {case} is both {classes[case]} and {name}."
                )
    return classes


def plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def _case_lookup(case_ids: Sequence[str]) -> dict[str, str]:
    lookup = {plain(case): case for case in case_ids}
    # Spreadsheets drop leading zeros.
    numbers = {case: str(int(case)) for case in case_ids if case.isdecimal()}
    if len(set(numbers.values())) == len(numbers):
        lookup |= {number: case for case, number in numbers.items()}
    return lookup


def read_table(
    path: Path, is_header: Callable[[list[str]], bool], wanted: str
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header in plain form, and the rows under it with their line numbers."""
    from bs4 import UnicodeDammit

    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MOST_BYTES:,} bytes.")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    readings = []
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        try:
            rows = [(reader.line_num, cells) for cells in reader]
        except csv.Error:
            continue
        for at, (_, cells) in enumerate(rows):
            if is_header(header := [plain(cell) for cell in cells]):
                padded = [(line, [*row, *[""] * len(header)]) for line, row in rows[at + 1 :]]
                readings.append((header, padded))
                break
    if not readings:
        raise InputError(f"{path.name} is not a CSV table with {wanted}.")
    return max(readings, key=lambda reading: len(reading[0]))
