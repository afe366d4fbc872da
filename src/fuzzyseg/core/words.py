"""Wording that several messages share."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

FITTED = " (fitted)"  # after the name of a result that was tuned on the very scan


def counted(number: int, noun: str) -> str:
    """As in "1 case" and "2 cases"."""
    return f"{number} {noun}{'s' * (number != 1)}"


def shown(value: object) -> str:
    """A value of a table, for a person to read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "–" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


def html_table(rows: Sequence[Mapping[str, object]], caption: str = "") -> str:
    """For a notebook. The first row's keys are the headings."""

    def line(cells: Iterable[object], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(shown(each))}</{tag}>' for each in cells)}</tr>"

    lines = [*(line(row, "th") for row in rows[:1]), *(line(row.values(), "td") for row in rows)]
    return f"<table><caption>{escape(caption)}</caption>{''.join(lines)}</table>"
