"""Batch folders of versions 1 and 2, which knew a case by its name and by its files' bytes."""

import math
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fuzzyseg.cohort import shareable
from fuzzyseg.cohort.content import content_of, file_fingerprint, fingerprint
from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.folder import CORRECTIONS, VERSION, BatchFolder
from fuzzyseg.cohort.measuring import scoring_fingerprint
from fuzzyseg.cohort.review import read_mask, read_review, remember_visit, write_review
from fuzzyseg.cohort.stored_case import Record, StoredCase
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.io import datasets, formats
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import read_scan
from fuzzyseg.io.images import files_of
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.pipeline.source import Source
from fuzzyseg.pipeline.statistics import Statistics

_OLD_VERSION, _REVIEWS = 2, ".reviews"
_MOVED_COLUMNS = (
    "case",
    "method",
    "patient",
    "visit",
    "seconds",
    "flags",
    "notes",
    "expected_dice",
)
_NAMES_A_FILE = re.compile(r"\w\.[a-zA-Z]|series \d|another scan")


def copied_cases(folder: BatchFolder, register: dict[str, Any]) -> list[StoredCase]:
    """Write each case's records in today's form. The old ones stay until the register is new."""
    methods, reviews = folder.methods(), folder.records / _REVIEWS
    listed = (*(folder.records / each for each in methods), reviews)
    names = {path.stem for each in listed for path in each.glob("*.json")}
    names |= {formats.stem(path) for path in folder.root.glob(f"{CORRECTIONS}/*/[!.]*")}
    cases = []
    for name in sorted(names):
        case, inputs = StoredCase(folder, fingerprint([], name)[:16], name, name), {}
        for method in methods:
            with suppress(InputError):  # absent or damaged
                path = folder.records / method / f"{name}.json"
                old = read_versioned(path, "record", _OLD_VERSION)
                case.write(_record(old))
                inputs[method], first = old["inputs"], _first_row(old)
                who = {key: first.get(key) or getattr(case, key) for key in ("patient", "visit")}
                case = replace(case, **who)
                _copy(path.with_suffix(".jpg"), case.thumbnail(method))
        _copy(reviews / f"{name}.json", case.records / "review.json")
        facts = {"scan": "", "place": "", "inputs": inputs} | register.get(name.casefold(), {})
        write_versioned(_old_facts(case), "migration", VERSION, facts)
        with suppress(InputError):
            if read_versioned(reviews / ".place", "place", 1).get("case") == name:
                remember_visit(case)
        cases.append(case)
    return cases


def remove_old_files(folder: BatchFolder) -> None:
    for name in (*folder.methods(), _REVIEWS):
        if (folder.records / name).is_dir():
            shutil.rmtree(folder.records / name)


def is_unidentified(stored: StoredCase) -> bool:
    """Whether it is from an earlier release, and this one has yet to meet its scans."""
    return not stored.whereabouts and stored.content() is None


def had_place_of(stored: StoredCase, case: Case) -> bool:
    place = fingerprint([], str(case.primary.path.resolve()) + case.primary.part)
    return bool(_facts(stored)["place"] == place)


def identify(stored: Sequence[StoredCase], cases: Sequence[Case]) -> None:
    """Tie each unidentified case to its scans, if they are among `cases`."""
    if not (waiting := list(filter(is_unidentified, stored))):
        return
    by_bytes, by_name = dict[str, list[Case]](), dict[str, Case]()
    for case in cases:
        by_name[case.hidden_name or case.case_id] = case
        with suppress(InputError, OSError):
            for digest in (fingerprint(files_of(case.primary)), *_old_inputs(case)):
                by_bytes.setdefault(digest, []).append(case)
    for number, old in enumerate(waiting):
        report("Recognising the scans", number / len(waiting))
        facts, namesake = _facts(old), by_name.get(old.name)
        digests = (*facts["inputs"].values(), facts["scan"])
        fitting = [case for digest in digests for case in by_bytes.get(digest, [])]
        with suppress(InputError, OSError), quietly():
            if fitting:
                _tie(old, namesake if namesake and namesake in fitting else fitting[0])
            elif namesake and (not any(digests) or _measures_alike(old, namesake)):
                _tie(old, namesake)


def _tie(old: StoredCase, case: Case) -> None:
    """Rows stay if every file is as it was. If only the first scan is, the review gets a flag."""
    content, inputs = content_of(case), _facts(old)["inputs"]
    whole, scans = _old_inputs(case, old.name), _old_inputs(case, old.name, with_truth=False)
    for method, digest in inputs.items():
        if record := old.record(method):
            scoring = scoring_fingerprint(case, Options()) if digest in whole else ""
            tied = replace(record, scans=content.voxels, scoring=scoring)
            old.write(tied if digest in whole | scans else record.outdated(record.failure))
    review = read_review(old)
    is_same = not any(inputs.values()) or not (whole | scans).isdisjoint(inputs.values())
    if not is_same and review.status != "to do" and len(content.voxels) > 1:
        write_review(old, replace(review, is_in_doubt=True), is_new=False)
    old.confirm(content)


def _measures_alike(old: StoredCase, case: Case) -> bool:
    """A scan that was only compressed again still has the recorded intensities under a mask."""
    for record in filter(None, map(old.record, old.folder.methods())):
        masks = [path for path in old.masks() if file_fingerprint(path) == record.mask]
        if masks and record.rows and record.rows[0].get("mean") is not None:
            scan, row = read_scan(case, register=False), record.rows[0]
            labels = read_mask(old, masks[0]).placed_on(scan.grid, case.case_id)
            now = Statistics(scan)(labels.convention().mask(labels.labels))
            names = ("mean", "standard_deviation")
            return all(math.isclose(now[name] or 0, row[name], rel_tol=1e-6) for name in names)
    return False


def _old_inputs(case: Case, name: str | None = None, with_truth: bool = True) -> set[str]:
    """The fingerprints that an old record of the case could hold, if it was then called `name`."""
    digests = set()
    for images in (case.images.values(), (each.source for each in case.possible_images)):
        whole = {each if each.frames else Source(each.path) for each in images}
        sources = sorted(whole, key=lambda each: (each.path, each.part))
        sources += [case.truth] if case.truth and with_truth else []
        files = [path for source in sources for path in files_of(source)]
        files += filter(None, [datasets.description_file(case.primary.path)])
        names = [source.path.name for source in sources]
        for own in {case.case_id, name or case.case_id}:
            digests.add(
                fingerprint(files, repr(([n.replace(case.case_id, own) for n in names], None)))
            )
    return digests


def _record(old: dict[str, Any]) -> Record:
    def bare(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{k: v for k, v in row.items() if k not in _MOVED_COLUMNS} for row in rows]

    def fit_to_share(texts: list[str]) -> list[str]:
        return [text for text in texts if text and not _NAMES_A_FILE.search(text)]

    first = _first_row(old)
    flags = fit_to_share(old["flags"])
    flags += ["A file's header was in doubt; run the batch again."] * (flags != old["flags"])
    return Record(
        old["method"],
        old["plan"],
        mask=old["mask"],
        convention=first.get("prediction_convention", ""),
        seconds=first.get("seconds"),
        expected_dice=first.get("expected_dice"),
        flags=flags,
        notes=fit_to_share([first.get("notes", "")]),
        rows=bare(old["rows"]),
        lesions=bare(old.get("lesions", [])),
        failure=old.get("failure") and shareable.cause(old["failure"]),
    )


def _first_row(old: dict[str, Any]) -> dict[str, Any]:
    return old["rows"][0] if old["rows"] else {}


def _facts(stored: StoredCase) -> dict[str, Any]:
    return read_versioned(_old_facts(stored), "migration", VERSION)


def _old_facts(stored: StoredCase) -> Path:
    return stored.records / "earlier-release.json"


def _copy(source: Path, target: Path) -> None:
    if source.exists():
        write_atomically(target, source.read_bytes())
