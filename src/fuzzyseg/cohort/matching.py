"""Which stored case each of a run's cases is, by its scans, and what it is called."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fuzzyseg.cohort import migration
from fuzzyseg.cohort.content import Content, content_of, files_digest, fingerprint
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.stored_case import CASES, StoredCase
from fuzzyseg.cohort.whereabouts import Whereabouts
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.io import archives
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.pseudonyms import is_pseudonym


def contents_of(cases: Sequence[Case], stored: Sequence[StoredCase]) -> list[Content | None]:
    """None for a case that cannot be read, and for one that need not be yet."""
    migration.identify(stored, cases)
    known = {content.files: content for each in stored if (content := each.content())}
    found: list[Content | None] = [None] * len(cases)

    def look_up(index: int) -> None:
        with suppress(InputError, OSError):
            found[index] = known.get(files_digest(cases[index]))

    def read(index: int) -> None:
        report("Recognising the scans", index / len(cases))
        with suppress(InputError, OSError), quietly():
            found[index] = content_of(cases[index])

    in_parallel(look_up, range(len(cases)) if known else ())
    is_old = any(map(migration.is_unidentified, stored))
    if known or is_old:
        # While no known scan is missing, a case that awaits its first run need not be read now.
        is_whole = not is_old and known.keys() == {each.files for each in found if each}
        waiting = {each.own_name for each in stored if is_whole and not each.content()}
        new = (at for at, case in enumerate(cases) if _own_name(case) not in waiting)
        in_parallel(read, [at for at in new if not found[at]])
    return found


def successors(
    folder: BatchFolder, cases: Sequence[Case], stored: Sequence[StoredCase]
) -> tuple[list[StoredCase], list[StoredCase]]:
    """A stored case for each of `cases`, and what becomes of the other stored ones."""
    matching = _Matching(folder, cases, stored)
    olds = matching.pair_up()
    taken = {old.key for old in olds if old}
    others = [
        replace(each, is_history=True) if matching.is_superseded(each) else each
        for each in stored
        if each.key not in taken
    ]
    entered = _named(folder, cases, olds, others)
    for each, content in zip(entered, matching.contents, strict=True):
        if content:
            each.confirm(content)
    return entered, others


class _Matching:
    def __init__(
        self, folder: BatchFolder, cases: Sequence[Case], stored: Sequence[StoredCase]
    ) -> None:
        self._root, self._cases, self._stored = folder.root, cases, stored
        self.contents = contents_of(cases, stored)
        self._identities = {
            each.key: content.identity for each in stored if (content := each.content())
        }
        self._present = {each.identity for each in self.contents if each}
        self._by_name = {_own_name(case).casefold(): at for at, case in enumerate(cases)}
        self._by_file = {
            archives.origin(path): at
            for at, case in enumerate(cases if stored else ())
            for each in case.candidates
            if each.content
            for path in each.source.files
        }

    def pair_up(self) -> list[StoredCase | None]:
        """First the same scans under the same name, then under another, and last the unread."""
        olds: list[StoredCase | None] = [None] * len(self._cases)
        free = defaultdict(list)
        for old in sorted(self._stored, key=lambda each: each.is_history):
            at = self._by_name.get(old.own_name.casefold())
            identity = self._identities.get(old.key)
            if at is not None and not olds[at] and identity and identity == self._identity(at):
                olds[at] = old
            elif old.is_history or not self._lies_elsewhere(old):
                free[identity].append(old)
        for at in range(len(olds)):
            if not olds[at] and (identity := self._identity(at)) and free[identity]:
                olds[at] = free[identity].pop(0)
        for identity, group in free.items():
            for old in group:
                at = self._by_name.get(old.own_name.casefold())
                if at is None or olds[at] or old.is_history or not self._has_place_of(old, at):
                    continue
                if not self.contents[at] or not (identity or migration.is_unidentified(old)):
                    olds[at] = old
        return olds

    def is_superseded(self, old: StoredCase) -> bool:
        """Whether a stored case that is not in this run was replaced, or lives on in a copy."""
        identity = self._identities.get(old.key, frozenset())
        if old.is_history or self._lies_elsewhere(old):
            return old.is_history
        if identity in self._present:
            return True
        if (at := self._by_name.get(old.own_name.casefold())) is not None:
            return self._has_place_of(old, at) or not identity.isdisjoint(self._identity(at))
        at = self._by_file.get(old.whereabouts and old.whereabouts.existing(self._root))  # type: ignore[arg-type]
        return (
            at is not None and bool(self.contents[at]) and identity.isdisjoint(self._identity(at))
        )

    def _identity(self, at: int) -> frozenset[str]:
        content = self.contents[at]
        return content.identity if content else frozenset()

    def _lies_elsewhere(self, old: StoredCase) -> bool:
        """Whether its scans are still there, and in a cohort other than this run's."""
        file = old.whereabouts and old.whereabouts.existing(self._root)
        return bool(file and file not in self._by_file and not self._is_beside_namesake(old, file))

    def _is_beside_namesake(self, old: StoredCase, file: Path) -> bool:
        at = self._by_name.get(old.own_name.casefold())
        return at is not None and file.is_relative_to(_place(self._cases[at]))

    def _has_place_of(self, old: StoredCase, at: int) -> bool:
        case = self._cases[at]
        if old.whereabouts is None:
            return migration.had_place_of(old, case)
        return any(each.is_relative_to(_place(case)) for each in old.whereabouts.places(self._root))


def _named(
    folder: BatchFolder,
    cases: Sequence[Case],
    olds: list[StoredCase | None],
    others: list[StoredCase],
) -> list[StoredCase]:
    """A name that is another's gets a number. A pseudonym stays, whoever runs the batch."""
    pairs = list(zip(cases, olds, strict=True))
    kept = [old.name if old and _keeps_name(old, case) else "" for case, old in pairs]
    taken = {name.casefold() for name in (*kept, *(e.name for e in others if not e.is_history))}
    wanted = {case.case_id.casefold() for case in cases}
    keys = {each.key for each in (*others, *olds) if each}
    keys |= {path.name for path in (folder.records / CASES).glob("*")}  # a killed run's too
    patients = {
        case.patient: old.patient
        for case, old in pairs
        if old and is_pseudonym(case.patient) and is_pseudonym(old.patient)
    }
    named = []
    for (case, old), name in zip(pairs, kept, strict=True):
        longer = (each for each in _numbered(case.case_id) if each.casefold() not in wanted)
        choices = itertools.chain([case.case_id], longer)
        name = name or next(each for each in choices if each.casefold() not in taken)
        seeds = _numbered(f"{case.case_id} {case.primary.path}")
        key = (
            old.key if old else next(k for s in seeds if (k := fingerprint([], s)[:16]) not in keys)
        )
        taken.add(name.casefold())
        keys.add(key)
        who = (patients.get(case.patient, case.patient), case.visit, case.date)
        place = Whereabouts.of(case, folder.root)
        named.append(StoredCase(folder, key, name, _own_name(case), *who, place))
    return named


def _keeps_name(old: StoredCase, case: Case) -> bool:
    if old.is_history or is_pseudonym(old.name) != is_pseudonym(case.case_id):
        return False
    return is_pseudonym(old.name) or old.own_name == _own_name(case)


def _numbered(name: str) -> Iterator[str]:
    return (f"{name}_{number}" for number in itertools.count(2))


def _own_name(case: Case) -> str:
    return case.hidden_name or case.case_id


def _place(case: Case) -> Path:
    """The folder of all a case's files, or their archive."""
    paths = [archives.origin(each.source.path) for each in case.candidates]
    common = Path(os.path.commonpath(paths))
    return common.parent if common.is_file() and not archives.is_archive(common) else common
