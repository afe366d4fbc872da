"""Working through a cohort: which case is on show, its verdict, and the next one made ready."""

import re
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any

from qtpy.QtCore import Signal

from fuzzyseg.cohort import register, review
from fuzzyseg.cohort.content import Content
from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.folder import CORRECTIONS, BatchFolder
from fuzzyseg.cohort.publishing import publish
from fuzzyseg.cohort.review import ACCEPTED, Review, Status
from fuzzyseg.cohort.stored_case import MASK_SUFFIXES, StoredCase
from fuzzyseg.cohort.worker import Job, process_case
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.io.candidates import Case
from fuzzyseg.plugin.opening.paths import Opened
from fuzzyseg.plugin.reviewing.layers import Listed, read_for_review
from fuzzyseg.plugin.reviewing.swap import swap_case
from fuzzyseg.plugin.state.saving import prepare_saving
from fuzzyseg.plugin.state.tags import KEY, Role, document_of, tag_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import frame_case, go_to_tumor
from fuzzyseg.plugin.widgets.page import Section

_POLL_SECONDS = 0.01


class CohortReview(Section):
    """It shows nothing itself. Its job is its own, so that cases open while a batch runs."""

    reviewed = Signal(str)  # a case's status, note or rows have changed
    opened = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.folder: BatchFolder | None = None
        self.options = Options()
        self.cohort: list[Case] = []
        self.history: list[StoredCase] = []
        self.case: Listed | None = None  # the one on show
        self._content: Content | None = None  # of the scans on show
        self._key: str | None = None  # of its layers
        self._ahead: tuple[object, Future[tuple[Opened, Content]]] | None = None
        self._reader = ThreadPoolExecutor(1, "fuzzyseg next case")
        self._scorer = ThreadPoolExecutor(1, "fuzzyseg scores")
        self.scoring: Future[None] | None = None
        workspace.unsaved.savers.append(self._save_own)

    @property
    def layers(self) -> list[Any]:
        tagged = ((layer, tag_of(layer)) for layer in self.workspace.viewer.layers)
        return [layer for layer, tag in tagged if tag and tag.case and tag.case.key == self._key]

    def close_case(self) -> bool:
        """False if the user would rather stay."""
        if not self.workspace.unsaved.may_drop(self.layers):
            return False
        for layer in self.layers:
            self.workspace.viewer.layers.remove(layer)
        self.case = self._key = self._ahead = None
        return True

    def open(self, case: Listed, following: Listed | None) -> bool:
        """`following` is read meanwhile. False if the user would rather stay."""
        if not self.workspace.unsaved.may_drop(self.layers):
            return False
        future = self._read(case)

        def work() -> tuple[Opened, Content] | Exception:
            while not wait([future], _POLL_SECONDS).done:
                checkpoint()
            return future.exception() or future.result()  # type: ignore[return-value]

        def done(opened: tuple[Opened, Content] | Exception) -> None:
            self._ahead = None
            if not self.workspace.unsaved.may_drop(self.layers):
                return
            if isinstance(opened, Exception):
                self.close_case()
                self.jobs.fail(opened)
            else:
                self._show(case, *opened)
            if following:
                self._read(following)

        self.jobs.start(work, done)
        return True

    def decide(self, status: Status) -> None:
        """Accepting keeps the labels on show. If they were edited, the case is corrected."""
        if status != "accepted":
            self._record(review.read_review(self._claimed()).decided(status))
            return
        self._claimed()
        if (layer := self.workspace.required().prediction) not in self.layers:
            raise InputError("This case has no labels to accept; press Run batch, or draw some.")
        document, tag = document_of(layer), tag_of(layer)
        is_correction = tag and tag.role is Role.LABELS and self._kept_as(layer) != ACCEPTED
        is_edited = bool((document and document.is_edited) or is_correction)
        old, mask = self._save(layer, None if is_edited else ACCEPTED)
        self._record(old.decided("corrected" if is_edited else "accepted", mask))

    def save_corrections(self) -> int:
        layers = [x for x in self.layers if (each := document_of(x)) and each.is_unsaved]
        return sum(map(self._save_own, layers))

    def set_note(self, note: str) -> None:
        if (old := review.read_review(self._claimed())).note != note:
            self._record(replace(old, note=note))

    def _claimed(self, must_show: bool = True) -> StoredCase:
        """The case on show, as the folder knows it now. Another run may have renamed it."""
        current = self.workspace.current()
        is_shown = not must_show or (current and current.case.key == self._key)
        if not (self.case and self.folder and self._content and is_shown):
            raise InputError("No case of the cohort is on show; click one in the table.")
        key, folder = self.case.stored.key, self.folder
        folder.begin({})
        if key not in (known := {each.key: each for each in register.stored_cases(folder)}):
            known = {each.key: each for each in register.enter(folder, self.cohort)}
        if (stored := known.get(key)) is None or stored.is_history:
            raise InputError(
                "This case's scans have changed meanwhile; save your labels elsewhere."
            )
        stored.confirm(self._content)
        self.case = self.case._replace(stored=stored)
        return stored

    def _read(self, case: Listed) -> Future[tuple[Opened, Content]]:
        wanted = (case, self.workspace.method, self.options, self.history)
        if self._ahead is None or self._ahead[0] != wanted:
            self._ahead = wanted, self._reader.submit(read_for_review, *wanted)
        return self._ahead[1]

    def forget_next(self) -> None:
        """Drop the case that was read ahead, since a batch has written new masks."""
        self._ahead = None

    def _show(self, case: Listed, opened: Opened, content: Content) -> None:
        workspace, key = self.workspace, opened.layers[0][1]["metadata"][KEY].case.key
        swap_case(workspace, self.layers, opened.layers)
        self.case, self._content, self._key = case, content, key
        workspace.switch_to(key)
        current = workspace.required()
        frame_case(workspace.viewer, current)
        layer = next((x for x in reversed(self.layers) if x.visible and _is_prediction(x)), None)
        if layer is not None:
            workspace.viewer.layers.selection.active = layer
        if (layer := layer or current.truth) and layer.data.any():
            go_to_tumor(workspace.viewer, layer)
        self.say(*opened.notes)
        if self.folder and self.folder.records.is_dir():
            review.remember_visit(case.stored)
        self.opened.emit()

    def _kept_as(self, layer: Any) -> str | None:
        """The folder among the corrections that a layer was opened from or saved to."""
        tag = tag_of(layer)
        if not (tag and tag.source and self.folder):
            return None
        is_kept = tag.source.parent.parent == self.folder.root / CORRECTIONS
        return tag.source.parent.name if is_kept else None

    def _save_own(self, layer: Any) -> bool:
        if not (self.case and layer in self.layers and _is_prediction(layer)):
            return False
        old, mask = self._save(layer)
        self._record(old.edited(mask, is_finished=False))
        return True

    def _save(self, layer: Any, name: str | None = None) -> tuple[Review, str]:
        """Gives the review so far, and the mask's folder. It replaces only its own file."""
        stored, tag, kept = self._claimed(must_show=False), tag_of(layer), self._kept_as(layer)
        assert self.case and tag  # noqa: PT018
        suffix = MASK_SUFFIXES[self.case.case.is_picture]
        if name is None and kept in (None, ACCEPTED):
            title = re.sub(r"\W+", "-", layer.name.partition(" · ")[0]).strip("-")
            path = stored.new_correction(title.replace(ACCEPTED, "") or "labels", suffix)
        else:
            path = stored.mask_path(f"{CORRECTIONS}/{name or kept}", suffix)
        # With no review on file, the new mask would be taken for a finished one.
        review.write_review(stored, old := review.read_review(stored), is_new=False)
        data, state, _ = layer.as_layer_data_tuple()
        prepare_saving(path, data, state, force=True, by_hand=True)()
        layer.metadata[KEY] = replace(tag, source=path)
        self.workspace.touch()
        return old, path.parent.name

    def _record(self, verdict: Review) -> None:
        """The tables and the report follow in the background."""
        assert self.case and self.folder  # noqa: PT018
        (case, stored), folder = self.case, self.folder
        review.write_review(stored, verdict)
        self.reviewed.emit(stored.name)
        job = Job([], {}, [CORRECTIONS], self.options, folder.index().get("pictures", True))

        def measure() -> None:
            process_case(case, stored, job)
            self.reviewed.emit(stored.name)

        self._scorer.submit(self._guard, measure)
        if self.scoring:
            self.scoring.cancel()  # if it has not begun; the one that follows covers it
        self.scoring = self._scorer.submit(self._guard, partial(publish, folder))

    def _guard(self, work: Callable[[], object]) -> None:
        try:
            work()
        except (InputError, OSError) as error:
            self.workspace.said.emit(f"The report was not updated: {explain(error)}", True)


def _is_prediction(layer: Any) -> bool:
    tag = tag_of(layer)
    return bool(tag and tag.role in (Role.RESULT, Role.LABELS))
