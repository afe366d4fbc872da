"""Ways of looking at the current case: sequences, overlays, jumps and the 3-D surface."""

from typing import Any

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tumor.doubt import least_certain
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.lesions import measure_lesions
from fuzzyseg.plugin.state import display, overlays
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.layers import OPACITY, LayerData, set_visible
from fuzzyseg.plugin.state.tags import Role, document_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.errors import ErrorOverlay, Errors
from fuzzyseg.plugin.viewing.slices import crosshair, frame_case, go_to, go_to_tumor, show_plane
from fuzzyseg.plugin.widgets.page import Section


class ViewCommands(Section):
    """One for each viewer. It shows nothing itself: buttons and keys drive it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._hidden: list[Any] = []  # labels that the user has switched off
        self._behind_surface: list[Any] = []
        self.errors = ErrorOverlay(workspace)
        self.errors.setParent(self)
        workspace.switching.connect(self._restore)
        workspace.view_changed.connect(self._leave_surface)

    def turn(self, plane: str) -> None:
        show_plane(self.workspace.viewer, plane)
        frame_case(self.workspace.viewer, self.workspace.required())

    def next_sequence(self) -> None:
        case = self.workspace.required()
        layers = [case.images[name] for name in SEQUENCE_TITLES if name in case.images]
        wanted = layers[(layers.index(case.shown) + 1) % len(layers)]
        set_visible(wanted, True)
        for layer in layers:
            set_visible(layer, layer is wanted)
        self.workspace.touch()

    def toggle_labels(self) -> None:
        layers = self.workspace.required().layers_of(Role.RESULT, Role.LABELS, Role.TRUTH)
        showing = [layer for layer in layers if layer.visible]
        for layer in showing or self._hidden or layers[:1]:
            set_visible(layer, not showing)
        self._hidden = showing
        self.workspace.touch()

    def flip_truth(self) -> None:
        """From both to the truth alone, the result alone, their errors, and both again."""
        case = self.workspace.required()
        if not ((truth := case.truth) and (result := case.prediction)):
            raise InputError("Flipping needs a result and its ground truth.")
        errors = display.slot_layer(self.workspace, case, overlays.ERRORS)
        shown = [each for each in (truth, result) if each.visible]
        self.workspace.viewer.layers.selection.active = result
        if shown == [result] and errors is None:
            self._show_errors(case, truth, result)
            return
        self.errors.remove()
        name = {2: "truth", 1: "result" if truth in shown else "both", 0: "both"}[len(shown)]
        set_visible(truth, name != "result")
        set_visible(result, name != "truth")
        truth.contour, truth.opacity = (0, OPACITY) if name == "truth" else (1, 1)
        self.say({"both": "The result, and the truth's outline."}.get(name, f"The {name} alone."))

    def _show_errors(self, case: OpenCase, truth: Any, result: Any) -> None:
        def done() -> None:
            set_visible(result, False)
            self.say("Errors: green is right, red is too much, and blue is missed.")

        self.errors.draw(Errors(case.case, (result, truth)), done)

    def toggle_outline(self) -> None:
        layer = self._labels(self.workspace.required())
        layer.contour, layer.opacity = (0, OPACITY) if layer.contour else (1, 1)
        self.workspace.touch()

    def go_to_tumor(self) -> None:
        go_to_tumor(self.workspace.viewer, self._labels(self.workspace.required()))

    def next_lesion(self) -> None:
        case = self.workspace.required()
        load = case.labels_loader(self._labels(case))

        def work() -> list[Any]:
            labels = load()
            if not (lesions := measure_lesions(labels.following(labels.convention(("WT",))))):
                raise InputError(f"{labels.name} is empty, so there is no lesion to go to.")
            return [(each.voxel, f"{each.volume:.2f} mL") for each in lesions]

        self.jobs.start(work, lambda places: self._visit_next(case, "Lesion", places))

    def next_doubt(self) -> None:
        case = self.workspace.required()
        document, session = document_of(self._labels(case)), case.ready_session()
        if not (document and (recipe := document.state.recipe)):
            raise InputError("Only a method's own result says how certain it is.")

        def work() -> list[Any]:
            with quietly():
                membership = session.run(recipe).membership()
            if not (
                voxels := least_certain(membership, case.grid.spacing or (1.0,) * membership.ndim)
            ):
                raise InputError("The method is in no doubt anywhere.")
            return [(voxel, "the method is unsure here") for voxel in voxels]

        self.jobs.start(work, lambda places: self._visit_next(case, "Place", places))

    def show_surface(self) -> None:
        workspace, case = self.workspace, self.workspace.required()
        load = case.labels_loader(self._labels(case))

        def work() -> list[LayerData]:
            report("Making the surface", 0.0)
            labels: LabelMap = load()
            if not (layers := list(overlays.surface_layers(labels, case.case))):
                raise InputError(f"{labels.name} is empty, so it has no surface.")
            return layers

        def done(surfaces: list[LayerData]) -> None:
            self._remove_surfaces()
            showing = [layer for layer in case.layers_of(*Role) if layer.visible]
            for layer in showing:
                layer.visible = False
            shown = [display.show(workspace, each) for each in surfaces]
            workspace.viewer.dims.ndisplay = 3
            self._behind_surface += showing
            workspace.viewer.fit_to_view(layers=shown)
            self.say("Drag to turn it. Axial, Coronal or Sagittal goes back.")

        self.jobs.start(work, done)

    def _labels(self, case: OpenCase) -> Any:
        if (layer := case.prediction or case.truth) is None:
            raise InputError("There is no tumour yet; press Run.")
        return layer

    def _visit_next(self, case: OpenCase, what: str, places: list[Any]) -> None:
        """The one after that under the crosshair, or else the first."""
        here, voxels = crosshair(self.workspace.viewer, case.primary), [at for at, _ in places]
        number = (voxels.index(here) + 1) % len(places) if here in voxels else 0
        go_to(self.workspace.viewer, case.primary, voxels[number])
        self.say(f"{what} {number + 1} of {len(places)}: {places[number][1]}.")

    def _leave_surface(self) -> None:
        if (
            self._behind_surface
            and self.workspace.viewer.dims.ndisplay == 2
            and self.workspace.current()
        ):
            self._restore()
            frame_case(self.workspace.viewer, self.workspace.required())

    def _restore(self) -> None:
        layers, self._behind_surface, self._hidden = self._behind_surface + self._hidden, [], []
        self._remove_surfaces()
        for layer in layers:
            set_visible(layer, True)

    def _remove_surfaces(self) -> None:
        for name in overlays.SURFACES.values():
            display.remove(self.workspace, name)
