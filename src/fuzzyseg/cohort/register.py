"""The register of a batch's folder: which case each name stands for.

A mask changes its name in three steps: onto its case's shelf, the new register, and back. Opening
the register finishes the last of them, so a run can be killed at any point.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fuzzyseg.cohort import migration
from fuzzyseg.cohort.folder import VERSION, BatchFolder
from fuzzyseg.cohort.matching import contents_of, successors
from fuzzyseg.cohort.review import keep_edited_masks, share_review
from fuzzyseg.cohort.stored_case import StoredCase
from fuzzyseg.cohort.whereabouts import Whereabouts
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.json_files import read_with_version, write_versioned
from fuzzyseg.io.pseudonyms import is_pseudonym
from fuzzyseg.io.tables import write_csv


def stored_cases(folder: BatchFolder) -> list[StoredCase]:
    """All that the folder knows, history too, in order of name."""
    path = folder.records / "cases.json"
    with folder.lock():
        document, version = (
            read_with_version(path, "register", VERSION) if path.exists() else ({}, 1)
        )
        if version < VERSION:
            folder.begin({})  # which makes an earlier release refuse the folder
            _write(folder, cases := migration.copied_cases(folder, document.get("cases", {})))
        else:
            try:
                cases = [_from_json(folder, **each) for each in document["cases"]]
            except (KeyError, TypeError, ValueError):
                raise InputError(f"{path} is damaged.") from None
        migration.remove_old_files(folder)
        for case in cases:
            case.unshelve()
    return sorted(cases, key=lambda case: case.name)


def up_to_date(folder: BatchFolder) -> list[StoredCase]:
    """The same, once the edits that were made outside the viewer have been taken in."""
    with folder.lock():
        cases, methods = stored_cases(folder), folder.recipes()
        for case in cases:
            checkpoint()
            keep_edited_masks(case, methods)
        _share_among_copies(cases)
    return cases


def enter(folder: BatchFolder, cases: Sequence[Case]) -> list[StoredCase]:
    """Give each case its place in the folder, with all the work that was ever done on its scans."""
    folder.begin({})
    with folder.lock():
        before = {each.key: each for each in up_to_date(folder)}
        entered, others = successors(folder, cases, list(before.values()))
        for case in (*entered, *others):
            old = before.get(case.key)
            if old and not old.is_history and (case.is_history or case.name != old.name):
                old.shelve()
        if {each.key: each for each in (*entered, *others)} != before:
            _write(folder, [*entered, *others])
            for case in entered:
                case.unshelve()
            _share_among_copies([*entered, *others])
    return entered


def listed(folder: BatchFolder, cases: Sequence[Case]) -> tuple[list[StoredCase], list[StoredCase]]:
    """What `enter` gives, and the folder's history. A folder that does not exist is not made."""
    if not folder.records.is_dir():
        return successors(folder, cases, [])
    return enter(folder, cases), [each for each in stored_cases(folder) if each.is_history]


def stored_as(folder: BatchFolder, cases: Sequence[Case]) -> list[StoredCase | None]:
    """The stored case with each one's scans. No name changes."""
    if not folder.records.is_dir():
        raise InputError(f"{folder.root} is not a batch's output folder.")
    with folder.lock():
        stored = sorted(up_to_date(folder), key=lambda each: not each.is_history)
        contents = contents_of(cases, stored)
    known = {content.identity: each for each in stored if (content := each.content())}
    return [content and known.get(content.identity) for content in contents]


def _share_among_copies(cases: list[StoredCase]) -> None:
    copies = defaultdict(list)
    for case in cases:
        if content := case.content():
            copies[content.identity].append(case)
    for group in copies.values():
        if len(group) > 1:
            share_review(group)


def _write(folder: BatchFolder, cases: list[StoredCase]) -> None:
    entries = [_as_json(case) for case in cases]
    write_versioned(folder.records / "cases.json", "register", VERSION, {"cases": entries})
    key = [
        {"case": case.name, "patient": case.patient, "found_as": case.own_name}
        | {"first_file": case.whereabouts.places(folder.root)[0]}
        for case in cases
        if case.whereabouts and (is_pseudonym(case.patient) or is_pseudonym(case.name))
    ]
    if key:
        write_csv(folder.key, key, encoding="utf-8-sig")


def _as_json(case: StoredCase) -> dict[str, Any]:
    plain = ("key", "name", "own_name", "patient", "visit", "is_history")
    return {name: getattr(case, name) for name in plain} | {
        "date": case.date and case.date.isoformat(),
        "whereabouts": case.whereabouts and vars(case.whereabouts),
    }


def _from_json(
    folder: BatchFolder, date: str | None, whereabouts: dict[str, Any] | None, **plain: Any
) -> StoredCase:
    return StoredCase(
        folder,
        date=datetime.fromisoformat(date) if date else None,
        whereabouts=Whereabouts(**whereabouts) if whereabouts else None,
        **plain,
    )
