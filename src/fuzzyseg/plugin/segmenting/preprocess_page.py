"""See what preprocessing does. Results are new layers, and the source is untouched."""

from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.progress import report
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.pipeline.prepare import prepare
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.layers import LayerData, image_layer
from fuzzyseg.plugin.state.tags import Role, Tag
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.forms import Form
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import Choice, labelled, text


class PreprocessPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.sequence, self.form = Choice("The image to preprocess."), Form()
        self.form.show_settings(Preprocessing())
        self.form.refused.connect(self.show_error)
        self.run_button = self.starter("Apply", "Add the result as a new layer.", self.run)
        note = text(
            "The steps run from top to bottom. To segment the new layer, choose it as Input."
        )
        self.lay_out([labelled("Image", self.sequence), self.form, note], [self.run_button])

    def refresh(self) -> None:
        case, chosen = self.workspace.current(), self.sequence.value
        present = [name for name in SEQUENCE_TITLES if case and name in case.images]
        self.sequence.offer((SEQUENCE_TITLES[name], name) for name in present)
        if chosen in present:
            self.sequence.select(chosen)

    def run(self) -> None:
        workspace, case = self.workspace, self.workspace.required()
        load, sequence, steps = case.loader(), self.sequence.value, self.form.settings

        def work() -> LayerData | None:
            report("Preprocessing", 0.0)
            scan = load()
            prepared = prepare(scan, (sequence,), steps)
            brain = prepared.uncrop(prepared.brain)
            image = prepared.uncrop(prepared.images[sequence])
            image[~brain] = image[brain].min()
            tag = Tag(Role.PROCESSED, case.case, scan.grid, sequence=sequence, preprocessing=steps)
            name = f"{SEQUENCE_TITLES[sequence]} preprocessed"
            report("Adding layers", 0.9, image_layer(image, name, tag))
            return display.brain_layer(brain, case.case, scan.grid) if steps.brain_mask else None

        def done(mask: LayerData | None) -> None:
            if mask:
                display.show(workspace, mask)
            self.say("Added a new layer.")

        self.jobs.start(work, done, lambda image: display.show(workspace, image))
