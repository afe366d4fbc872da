"""Working through a cohort: which case is on show, its verdict, and the next one made ready."""

import re
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any

from qtpy.QtCore import Signal

from fuzzyseg.cohort import review
from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.folder import CORRECTIONS, BatchFolder, input_fingerprint
from fuzzyseg.cohort.register import named_in
from fuzzyseg.cohort.review import ACCEPTED, Review, Status
from fuzzyseg.cohort.worker import Job, process_case
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.editing.document import State
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import read_scan
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.pipeline.align import onto_scan
from fuzzyseg.plugin.layers import case_of, document_layer
from fuzzyseg.plugin.opening import Opened, open_case
from fuzzyseg.plugin.saving import prepare_saving
from fuzzyseg.plugin.swapping import swap_case
from fuzzyseg.plugin.tags import KEY, Role, document_of, tag_of
from fuzzyseg.plugin.views import frame_case, go_to_tumor
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.workspace import Workspace

_POLL_SECONDS = 0.01


class Reviewing(Section):
    """It shows nothing itself. Its job is its own, so that cases open while a batch runs."""

    reviewed = Signal(str)  # a case's status, note or rows have changed
    opened = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.folder: BatchFolder | None = None
        self.options = Options()
        self.case: Case | None = None  # the one on show
        self._key: str | None = None  # of its layers
        self._ahead: tuple[object, Future[Opened]] | None = None
        self._reader = ThreadPoolExecutor(1, "fuzzyseg next case")
        self._scorer = ThreadPoolExecutor(1, "fuzzyseg scores")
        self.scoring: Future[None] | None = None
        workspace.safekeeping.savers.append(self._save_own)

    @property
    def layers(self) -> list[Any]:
        tagged = ((layer, tag_of(layer)) for layer in self.workspace.viewer.layers)
        return [layer for layer, tag in tagged if tag and tag.case and tag.case.key == self._key]

    def close_case(self) -> bool:
        """False if the user would rather stay."""
        if not self.workspace.safekeeping.may_drop(self.layers):
            return False
        for layer in self.layers:
            self.workspace.viewer.layers.remove(layer)
        self.case = self._key = self._ahead = None
        return True

    def open(self, case: Case, following: Case | None) -> bool:
        """`following` is read meanwhile. False if the user would rather stay."""
        if not self.workspace.safekeeping.may_drop(self.layers):
            return False
        future = self._read(case)

        def work() -> Opened | Exception:
            while not wait([future], _POLL_SECONDS).done:
                checkpoint()
            return future.exception() or future.result()  # type: ignore[return-value]

        def done(opened: Opened | Exception) -> None:
            self._ahead = None
            if not self.workspace.safekeeping.may_drop(self.layers):
                return
            if isinstance(opened, Exception):
                self.close_case()
                self.jobs.fail(opened)
            else:
                self._show(case, opened)
            if following:
                self._read(following)

        self.jobs.start(work, done)
        return True

    def decide(self, status: Status) -> None:
        """Accepting keeps the labels on show. If they were edited, the case is corrected."""
        case, folder = self._required()
        if status == "accepted":
            if (
                layer := self.workspace.prediction_for(self.workspace.required())
            ) not in self.layers:
                raise InputError(
                    "This case has no labels to accept; press Run batch, or draw some."
                )
            document, tag = document_of(layer), tag_of(layer)
            is_correction = tag and tag.role is Role.LABELS and self._kept_as(layer) != ACCEPTED
            if (document and document.is_edited) or is_correction:
                self._save(layer)
            else:
                self._save(layer, ACCEPTED)
        else:
            self._record(replace(review.read_review(folder, case.case_id), status=status))

    def save_corrections(self) -> int:
        layers = [x for x in self.layers if (each := document_of(x)) and each.is_unsaved]
        return sum(map(self._save_own, layers))

    def set_note(self, note: str) -> None:
        case, folder = self._required()
        if (old := review.read_review(folder, case.case_id)).note != note:
            self._record(replace(old, note=note))

    def _required(self) -> tuple[Case, BatchFolder]:
        current = self.workspace.current()
        if not (self.case and self.folder and current and current.case.key == self._key):
            raise InputError("No case of the cohort is on show; click one in the table.")
        return self.case, self.folder

    def _read(self, case: Case) -> Future[Opened]:
        assert self.folder is not None
        wanted = (case, self.folder, self.workspace.method, self.options)
        if self._ahead is None or self._ahead[0] != wanted:
            self._ahead = wanted, self._reader.submit(_read, *wanted)
        return self._ahead[1]

    def forget_next(self) -> None:
        """Drop the case that was read ahead, since a batch has written new masks."""
        self._ahead = None

    def _show(self, case: Case, opened: Opened) -> None:
        workspace, key = self.workspace, opened.layers[0][1]["metadata"][KEY].case.key
        swap_case(workspace, self.layers, opened.layers)
        self.case, self._key = case, key
        workspace.switch_to(key)
        current = workspace.required()
        frame_case(workspace.viewer, current)
        layer = next((x for x in reversed(self.layers) if x.visible and _is_prediction(x)), None)
        if layer is not None:
            workspace.viewer.layers.selection.active = layer
        if (layer := layer or workspace.truth_for(current)) and layer.data.any():
            go_to_tumor(workspace.viewer, layer)
        self.say(*opened.notes)
        if self.folder and self.folder.records.is_dir():
            review.remember_visit(self.folder, case.case_id)
        self.opened.emit()

    def _kept_as(self, layer: Any) -> str | None:
        """The folder among the corrections that a layer was opened from or saved to."""
        tag = tag_of(layer)
        is_kept = (
            tag
            and tag.source
            and self.folder
            and tag.source.parent.parent == self.folder.root / CORRECTIONS
        )
        return tag.source.parent.name if is_kept else None  # type: ignore[union-attr]

    def _save_own(self, layer: Any) -> bool:
        if not (self.case and layer in self.layers and _is_prediction(layer)):
            return False
        self._save(layer)
        return True

    def _save(self, layer: Any, name: str | None = None) -> None:
        """A correction replaces only the file that it was opened from."""
        case, folder, tag = self.case, self.folder, tag_of(layer)
        assert case and folder and tag  # noqa: PT018
        self._claim()
        kept = self._kept_as(layer)
        if name is None and kept in (None, ACCEPTED):
            title = re.sub(r"\W+", "-", layer.name.partition(" · ")[0]).strip("-")
            path = folder.new_correction(title.replace(ACCEPTED, "") or "labels", case)
        else:
            path = folder.mask(f"{CORRECTIONS}/{name or kept}", case)
        data, state, _ = layer.as_layer_data_tuple()
        prepare_saving(path, data, state, force=True, by_hand=True)()
        layer.metadata[KEY] = replace(tag, source=path)
        old = review.read_review(folder, case.case_id)
        self._record(Review("accepted" if name else "corrected", old.note, path.parent.name))
        self.workspace.touch()

    def _claim(self) -> None:
        assert self.case and self.folder  # noqa: PT018
        self.folder.begin({})
        (self.case,) = named_in(self.folder, [self.case], claim=True)

    def _record(self, verdict: Review) -> None:
        """The tables and the report follow in the background."""
        self._claim()
        case, folder = self.case, self.folder
        assert case and folder  # noqa: PT018
        review.write_review(folder, case.case_id, verdict)
        self.reviewed.emit(case.case_id)
        job = Job(folder, [], self.options, folder.index().get("pictures", True))
        self._scorer.submit(self._guard, partial(process_case, case, job))
        if self.scoring:
            self.scoring.cancel()  # if it has not begun; the one that follows covers it
        self.scoring = self._scorer.submit(self._guard, partial(_publish, folder))

    def _guard(self, work: Callable[[], object]) -> None:
        try:
            work()
        except (InputError, OSError) as error:
            self.workspace.said.emit(f"The report was not updated: {explain(error)}", True)


def _publish(folder: BatchFolder) -> None:
    from fuzzyseg.cohort.report import publish  # matplotlib is slow to import

    publish(folder)


def _is_prediction(layer: Any) -> bool:
    tag = tag_of(layer)
    return bool(tag and tag.role in (Role.RESULT, Role.LABELS))


def _read(case: Case, folder: BatchFolder, method: str, options: Options) -> Opened:
    """The scan, its truth, the batch's mask if that is up to date, and any saved corrections."""
    record, mask = folder.read(method, case.case_id), folder.mask(method, case)
    resample = record.plan.get("resample", options.resample) if record else options.resample
    reference = record.plan.get("reference") if record else options.reference
    scan = read_scan(case, register=not resample, reference=reference)
    opened, owner = open_case(case, scan, options.truth_convention), case_of(scan)
    chosen, new = review.reviewed_mask(folder, case.case_id), []
    if record and record.rows and record.inputs == input_fingerprint(case) and mask.exists():
        labels = read_labels(mask).placed_on(scan.grid, case.case_id)
        recipe = folder.recipe(record) if "recipe" in record.plan else None
        # The mask may have been edited in place, so the recipe is not taken to give it.
        state = State.of(labels.candidates, recipe, is_exact=False)
        new.append(document_layer(labels, method, Role.RESULT, owner, state))
        opened.notes += [f"Check: {flag}" for flag in record.flags if flag not in scan.flags]
    elif record:
        opened.notes.append(record.failure or "This case has changed; run the batch again.")
    for path in sorted(folder.corrections(case.case_id), key=lambda path: path == chosen):
        if path.parent.name != ACCEPTED or path == chosen:
            name = path.parent.name + " corrected" * (path.parent.name != ACCEPTED)
            labels = onto_scan(read_labels(path), scan)  # the reference may have changed since
            new.append(document_layer(labels, name, Role.LABELS, owner))
    sequences = len(scan.sequences)
    rest = opened.layers[sequences:]
    recovered = [each for each in rest if each[1]["metadata"][KEY].recovered]
    for _, arguments, _ in [*new, *recovered][:-1]:
        arguments["visible"] = False
    truth = [each for each in rest if each[1]["metadata"][KEY].role is Role.TRUTH]
    opened.layers[sequences:] = [*new, *recovered, *truth]
    return opened
