"""CSV files that we write, and the class tables that users write."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import charset_normalizer

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import names
from fuzzyseg.io.atomic import write_atomically

MOST_BYTES = 8_000_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NO_CLASS = {"", "na", "n/a", "#n/a", "nan", "null", "-"}


def csv_text(rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> str:
    """Columns in order of first use. None is an empty cell; text can never run as a formula."""
    rows = list(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*columns, *(k for r in rows for k in r)])))
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def write_csv(
    path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    write_atomically(path, csv_text(rows, columns).encode(errors="replace"))


def _inert(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def read_classes(
    path: Path, column: str, case_ids: Sequence[str], file_names: Sequence[str] = ()
) -> dict[str, str]:
    """The class of each case that the table names. Cases are in whichever column names most.

    A case may also go by its entry in `file_names`, unless another case has the same.
    """
    header, rows = _table(path, column)
    class_column = header.index(_plain(column))
    counts = Counter(map(_plain, file_names))
    by_file = zip(map(_plain, file_names), case_ids, strict=False)
    lookup = {name: case for name, case in by_file if counts[name] == 1} | _case_lookup(case_ids)

    def case_in(cells: list[str], index: int) -> str | None:
        cell = _plain(cells[index]).removeprefix("'")
        return lookup.get(cell) or lookup.get(names.stem(Path(cell)))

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
        case, key = case_in(cells, best[0]), _plain(cells[class_column])
        if case and key not in _NO_CLASS:
            name = spellings.setdefault(key, " ".join(cells[class_column].split()))
            if classes.setdefault(case, name) != name:
                raise InputError(
                    f"{path.name}, line {line}: {case} is both {classes[case]} and {name}."
                )
    return classes


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def _case_lookup(case_ids: Sequence[str]) -> dict[str, str]:
    lookup = {_plain(case): case for case in case_ids}
    # Spreadsheets drop leading zeros.
    numbers = {case: str(int(case)) for case in case_ids if case.isdecimal()}
    if len(set(numbers.values())) == len(numbers):
        lookup |= {number: case for case, number in numbers.items()}
    return lookup


def _table(path: Path, column: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first row with `column` and another cell, under any usual separator."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MOST_BYTES:,} bytes.")
    text = str(
        charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    )
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        try:
            rows = [(reader.line_num, cells) for cells in reader]
        except csv.Error:
            continue
        for at, (_, cells) in enumerate(rows):
            header = [_plain(cell) for cell in cells]
            if _plain(column) in header and sum(map(bool, header)) > 1:
                if header.count(_plain(column)) > 1:
                    raise InputError(f"{path.name} has two columns headed '{column}'.")
                return header, [(line, [*row, *[""] * len(header)]) for line, row in rows[at + 1 :]]
    raise InputError(
        f"{path.name} is not a CSV table with a column of cases and one headed '{column}'."
    )
