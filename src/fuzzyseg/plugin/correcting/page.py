"""Mend a result. Hints, brush, fill and clean-up all share one history."""

from functools import partial

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tumor.cleanup import Cleanup
from fuzzyseg.editing import operations
from fuzzyseg.plugin.correcting.editor import PROMPTS, Tool
from fuzzyseg.plugin.correcting.measure import MeasureSection
from fuzzyseg.plugin.correcting.tools import ToolRows
from fuzzyseg.plugin.segmenting.recipe_editor import ask_and_save_recipe
from fuzzyseg.plugin.state.tags import document_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.forms import Form
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import checkbox, convention_choice, folded, labelled, row, text


class CorrectPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.rows, self._subject = ToolRows(workspace), text()
        self.editor = editor = self.rows.editor
        self.between_button = self.button(
            "Fill between",
            "Carry your last strokes across the slices between them (I).",
            editor.fill_between,
        )
        self.split_button = self.button(
            "Split into tissues", "Divide the whole tumour into its three tissues.", editor.split
        )
        self.blank_button = self.button(
            "Start from nothing", "Add an empty result to build up.", editor.start_blank
        )
        self.save_button = self.button(
            "Save recipe", "This result's recipe, with the clicks made on it.", self._save_recipe
        )
        self.convention = convention_choice("layer")
        self.convention.activated.connect(self.guarded(self._state_convention))
        self._convention_row = labelled("Labels follow", self.convention)
        self.cleanup, self.measure = Form(), MeasureSection(workspace)
        self.cleanup.show_settings(Cleanup())
        self.cleanup.edited.connect(self.guarded(self._clean))
        self.cleanup.refused.connect(self.show_error)
        self.ball = Form()
        self.ball.show_settings(editor.ball)
        self.ball.edited.connect(partial(setattr, editor, "ball"))
        self.learned = checkbox(
            "Hints use the network", "Or else plain rules, which have learned nothing."
        )
        self.learned.clicked.connect(editor.use_network)
        editor.tool_changed.connect(self.refresh)
        more = row(self.between_button, self.split_button, self.blank_button)
        cleanup = folded("Clean-up and recipe", self.cleanup, self.save_button)
        self.lay_out(
            [
                self._subject,
                self._convention_row,
                self.rows,
                self.learned,
                self.ball,
                more,
                cleanup,
                self.measure,
            ],
            [],
        )

    def refresh(self) -> None:
        layer = self.editor.layer
        document = document_of(layer)
        recipe = document.state.recipe if document else None
        subject = f"Correcting {layer.name}." if layer else "There is no result yet."
        self._subject.setText(f"{subject} Choose a tissue, and click on it.")
        self._convention_row.setVisible(bool(document and len(document.state.candidates) > 1))
        self.learned.setChecked(self.editor.learned)
        self.learned.setVisible(self.editor.tool in PROMPTS)
        self.ball.setVisible(self.editor.tool is Tool.BALL)
        for widget in (self.save_button, self.cleanup):
            widget.setEnabled(bool(recipe))
        if recipe and not self.editor.jobs.busy:
            self.cleanup.show_settings(recipe.cleanup)

    def _clean(self) -> None:
        self.editor.edit("clean-up", partial(operations.rerun, {"cleanup": self.cleanup.settings}))

    def _state_convention(self) -> None:
        if self.convention.value:
            self.editor.state_convention(self.convention.value)

    def _save_recipe(self) -> None:
        document = document_of(self.editor.layer)
        if not (document and document.state.recipe):
            raise InputError("These labels come from no recipe.")
        document.absorb()
        lacks = "" if document.state.is_exact else "It holds your hints but no other edits."
        ask_and_save_recipe(self, document.state.recipe, lacks)
