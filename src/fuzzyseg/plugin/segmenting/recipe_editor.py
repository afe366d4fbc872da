"""Every part of one method's recipe, kept in step with the workspace."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QVBoxLayout, QWidget

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.io.recipes import load_recipe, save_recipe
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.prepare import working_axes
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.plugin.state.tags import Role, tag_of
from fuzzyseg.plugin.widgets.forms import Form
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Choice, checkbox, folded, labelled, row, text

RECIPE_PATTERN = "Recipe (*.json)"


def method_choice() -> Choice:
    return Choice("The segmentation method.", {m.title: m.name for m in METHODS.values()})


class RecipeEditor(QWidget):
    """With no `method`, it edits the workspace's current one and offers the others."""

    def __init__(self, page: Section, method: str | None) -> None:
        super().__init__()
        self._page, self._workspace, self._fixed = page, page.workspace, method
        self.method, self._summary = method_choice(), text()
        self.method.activated.connect(lambda: self._set(self._workspace.recipe(self.method.value)))
        self.sequences = {
            name: checkbox(title, f"Use {title}.") for name, title in SEQUENCE_TITLES.items()
        }
        for box in self.sequences.values():
            box.clicked.connect(page.guarded(self._choose_sequences))
        self.processed = Choice("Segment a preprocessed layer: its steps become the recipe's.")
        self.processed.activated.connect(page.guarded(self._use_processed))
        self.basic, self.advanced = Form(lambda s: not s.advanced), Form(lambda s: s.advanced)
        self.general, self.preprocessing, self.cleanup = Form(), Form(), Form()
        for form, part in (
            (self.basic, "settings"),
            (self.advanced, "settings"),
            (self.preprocessing, "preprocessing"),
            (self.cleanup, "cleanup"),
        ):
            form.edited.connect(partial(self._change, part))
            form.refused.connect(page.show_error)
        self.general.edited.connect(self._set)
        self.defaults_button = page.button(
            "Defaults", "What works best on real volumes.", lambda: self._set(Recipe.of(self.name))
        )
        self.published_button = page.button(
            "Published settings",
            "The paper's whole pipeline, background included.",
            lambda: self._set(Recipe.published(self.name)),
        )
        self.load_button = page.button("Load recipe", "Take all settings from a file.", self._load)
        self.save_button = page.button(
            "Save recipe", "Write these settings for `fuzzyseg segment --recipe`.", self._save
        )
        self._sequence_row = labelled("Sequences", *self.sequences.values())
        self._processed_row = labelled("Input", self.processed)
        self.settings_section = folded(
            "Settings", self.basic, row(self.defaults_button, self.published_button)
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for widget in (
            *([] if method else [labelled("Method", self.method)]),
            self._summary,
            self._sequence_row,
            self._processed_row,
            self.settings_section,
            folded("Preprocessing", self.preprocessing),
            folded("Clean-up", self.cleanup),
            folded(
                "Advanced", self.advanced, self.general, row(self.load_button, self.save_button)
            ),
        ):
            layout.addWidget(widget)
        self._workspace.recipe_changed.connect(self.refresh)
        self._workspace.changed.connect(self.refresh)
        self.refresh()

    @property
    def name(self) -> str:
        return self._fixed or self._workspace.method

    @property
    def recipe(self) -> Recipe:
        return self._workspace.recipe(self.name)

    def refresh(self) -> None:
        recipe, case = self.recipe, self._workspace.current()
        ndim = len(working_axes(case.grid.shape)) if case else 3
        self.method.select(self.name)
        self._summary.setText(recipe.row.summary)
        self.published_button.setVisible(recipe.row.published is not None)
        for form in (self.basic, self.advanced):
            form.show_settings(recipe.settings, recipe.unused_settings(ndim))
        self.general.show_settings(recipe, None if recipe.row.has_clusters else {"position_weight"})
        self.preprocessing.show_settings(recipe.preprocessing)
        self.cleanup.show_settings(recipe.cleanup)

        present = [name for name in SEQUENCE_TITLES if case and name in case.images]
        used = recipe.sequences_among(present)
        for name, box in self.sequences.items():
            box.setVisible(name in present or name in used)
            box.setChecked(name in used)
        self._sequence_row.setVisible(len({*present, *used}) > 1)
        layers = case.layers_of(Role.PROCESSED) if case else []
        self.processed.offer([("Original images", None), *((x.name, tag_of(x)) for x in layers)])
        same = (tag for x in layers if (tag := tag_of(x)) and tag.sequence in used)
        self.processed.select(
            next((t for t in same if t.preprocessing == recipe.preprocessing), None)
        )
        self._processed_row.setVisible(bool(layers))

    def _set(self, recipe: Recipe) -> None:
        self._workspace.set_recipe(recipe)

    def _change(self, part: str, value: Any) -> None:
        self._set(self.recipe.replace(**{part: value}))

    def _choose_sequences(self) -> None:
        # With none ticked, the recipe falls back to its default.
        self._change("sequences", [n for n, box in self.sequences.items() if box.isChecked()])

    def _use_processed(self) -> None:
        tag, recipe = self.processed.value, self.recipe
        if tag is None:
            self._change("preprocessing", Recipe.of(self.name).preprocessing)
        elif recipe.row.knows_sequences:
            self._change("preprocessing", tag.preprocessing)
        else:
            self._set(recipe.replace(preprocessing=tag.preprocessing, sequences=(tag.sequence,)))

    def _load(self) -> None:
        if path := self._page.ask_file("Load a recipe", RECIPE_PATTERN):
            recipe = load_recipe(path)
            if self._fixed not in (None, recipe.method):
                raise InputError(f"{path.name} is for {recipe.method}, not {self._fixed}.")
            self._set(recipe)
            self._page.say(f"Loaded {path.name}.")

    def _save(self) -> None:
        case = self._workspace.current()
        ask_and_save_recipe(self._page, case.pinned(self.recipe) if case else self.recipe)


def ask_and_save_recipe(page: Section, recipe: Recipe, remark: str = "") -> None:
    if path := page.ask_target("Save the recipe", f"{recipe.method}.json", RECIPE_PATTERN):
        save_recipe(recipe, path)
        page.say(f"Saved {path.name}.", remark)
