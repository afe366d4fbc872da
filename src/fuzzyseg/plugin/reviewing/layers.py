"""The layers that a case of a cohort opens with."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fuzzyseg.cohort import review
from fuzzyseg.cohort.content import Content, content_of
from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.review import ACCEPTED
from fuzzyseg.cohort.stored_case import Record, StoredCase
from fuzzyseg.core.errors import InputError
from fuzzyseg.editing.document import State
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import read_sequences
from fuzzyseg.pipeline.align import onto_scan
from fuzzyseg.plugin.opening.paths import Opened, open_case
from fuzzyseg.plugin.state.layers import case_of, document_layer
from fuzzyseg.plugin.state.tags import KEY, Role


class Listed(NamedTuple):
    """A row of the cohort's table."""

    case: Case
    stored: StoredCase


def read_for_review(
    listed: Listed, method: str, options: Options, history: Sequence[StoredCase]
) -> tuple[Opened, Content]:
    """The scan, its truth, the batch's mask if that is up to date, and any saved corrections."""
    (case, stored), sequences = listed, read_sequences(listed.case)
    content, known = content_of(case, sequences), stored.content()
    if known and known.identity != content.identity:
        raise InputError(f"The scans of {stored.name} have changed; choose the folder again.")
    review.keep_edited_masks(stored, [method])
    record, mask = stored.record(method) or Record(method), stored.mask(method)
    resample = record.plan.get("resample", options.resample)
    reference = record.plan.get("reference") if record.plan else options.reference
    scan = sequences._replace(case=replace(sequences.case, case_id=stored.name)).as_scan(
        not resample, reference
    )
    opened, owner = open_case(case, scan, options.truth_convention), case_of(scan)
    verdict, new = review.read_review(stored), []
    flags = (*verdict.flags, *record.flags)
    for old in history:
        earlier, path = old.content(), review.reviewed_mask(old)
        if path and not verdict.mask and earlier and earlier.identity & content.identity:
            with suppress(InputError):  # it lies on a sequence that was replaced
                labels = onto_scan(review.read_mask(old, path), scan)
                new.append(
                    document_layer(labels, "earlier review", Role.LABELS, owner, flags=flags)
                )
                opened.notes.append("Some scans have changed since 'earlier review' was made.")
    if mask and record.rows and record.scans == content.voxels:
        labels = review.read_mask(stored, mask).placed_on(scan.grid, stored.name)
        state = State.of(labels.candidates, record.recipe(stored.folder), is_exact=False)
        new.append(document_layer(labels, method, Role.RESULT, owner, state, flags=flags))
    elif record.plan and not verdict.mask:
        opened.notes.append(record.failure or "This case has changed; run the batch again.")
    for path in sorted(stored.corrections(), key=lambda path: path.parent.name == verdict.mask):
        if (name := path.parent.name) != ACCEPTED or verdict.mask == ACCEPTED:
            labels = onto_scan(review.read_mask(stored, path), scan)  # on any reference
            title = name + " corrected" * (name != ACCEPTED)
            new.append(document_layer(labels, title, Role.LABELS, owner, flags=flags))
    rest = opened.layers[len(scan.sequences) :]
    recovered = [each for each in rest if each[1]["metadata"][KEY].recovered]
    for _, arguments, _ in [*new, *recovered][:-1]:
        arguments["visible"] = False
    truth = [each for each in rest if each[1]["metadata"][KEY].role is Role.TRUTH]
    opened.layers[len(scan.sequences) :] = [*new, *recovered, *truth]
    return opened, content
