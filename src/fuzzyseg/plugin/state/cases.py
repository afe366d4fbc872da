"""Which layers of a viewer make up which case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.core.words import FITTED
from fuzzyseg.editing.session import Session
from fuzzyseg.io import names
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.label_files import whole_labels
from fuzzyseg.io.pictures import LUMA
from fuzzyseg.io.pseudonyms import gives_away
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.align import aligned
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap, check_same_grid, conventions_fitting, values_in
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.scan import Scan, checked_image
from fuzzyseg.plugin.state.geometry import grid_of, pixels, transform
from fuzzyseg.plugin.state.owners import foreign_case, is_named_for, name_of, source_of
from fuzzyseg.plugin.state.sessions import CaseSession
from fuzzyseg.plugin.state.tags import CaseKey, Role, document_of, tag_of


@dataclass(eq=False)
class OpenCase:
    """A view of the viewer's layers as they are now. What lasts is in its `session`."""

    case: CaseKey
    session: CaseSession
    layers: Any  # all the viewer's
    register: bool
    images: dict[str, Any] = field(default_factory=dict)  # Image layers, by sequence
    others: list["OpenCase"] = field(default_factory=list)

    @property
    def brain(self) -> Any:
        """The Labels layer that the user has chosen as the brain mask, if any."""
        return self._still_open(self.session.brain_mask)

    @property
    def labels(self) -> list[Any]:
        """Labels layers that are not another open case's, topmost first."""
        return [
            layer
            for layer in reversed(self.layers)
            if is_scorable(layer)
            and (self.owns(layer) or not any(e.owns(layer) for e in self.others))
        ]

    @property
    def truth(self) -> Any:
        if (chosen := self._still_open(self.session.truth)) in (layers := self.labels):
            return chosen
        return self._default(list(filter(is_truth, layers)))

    @property
    def prediction(self) -> Any:
        """The selected layer if it can be one, else the topmost that shows."""
        truth, active = self._still_open(self.session.truth), self.layers.selection.active
        layers = [x for x in self.labels if not is_truth(x) and x is not truth]
        return self._default(sorted(layers, key=lambda x: (x is not active, not x.visible)))

    def layers_of(self, *roles: Role) -> list[Any]:
        """Its own layers with one of these roles, topmost first."""
        tagged = ((layer, tag_of(layer)) for layer in reversed(self.layers))
        return [layer for layer, tag in tagged if tag and tag.role in roles and self.owns(layer)]

    def is_fitted(self, layer: Any) -> bool:
        """Whether a result's settings were tuned against this case's own ground truth."""
        document = document_of(layer)
        recipe = document and document.state.recipe
        return bool(recipe and recipe.fitted_to and self.checksum_loader()() in recipe.fitted_to)

    def shareable_name(self, layer: Any) -> str:
        """A layer's own name, or a stand-in if that would tell who the patient is."""
        name, study = (
            layer.name.removesuffix(f" · {self.case.name}"),
            self.found and self.found.study,
        )
        if study and gives_away(name, study):
            return f"labels {self.layers.index(layer) + 1}"
        return name

    def title_of(self, layer: Any) -> str:
        """A layer's name in words, for a reader of a figure."""
        name = self.shareable_name(layer)
        method, space, rest = name.partition(" ")
        title = METHODS[method].title + space + rest if method in METHODS else name
        return title + FITTED * self.is_fitted(layer)

    def ready_session(self, *, fresh: bool = False) -> Session:
        """Its session, on the layers' present voxels. `fresh` rereads any changed in place."""
        for each in (*self.others, *[self] * fresh):
            each.session.release()  # so that memory does not grow with the cases
        arrays = [layer.data for layer in (*self.images.values(), self.brain) if layer is not None]
        return self.session.on(arrays, self.loader)

    @property
    def primary(self) -> Any:
        return next(self.images[name] for name in SEQUENCE_TITLES if name in self.images)

    @property
    def shown(self) -> Any:
        """The sequence that the user sees."""
        visible = (self.images.get(name) for name in SEQUENCE_TITLES)
        return next((layer for layer in visible if layer and layer.visible), self.primary)

    @property
    def shown_sequence(self) -> str:
        return next(name for name, layer in self.images.items() if layer is self.shown)

    def shown_image(self) -> Array:
        return _grey(pixels(self.shown), self.shown.rgb)

    @property
    def grid(self) -> Grid:
        return grid_of(self.primary, self.layers)

    @property
    def origin(self) -> Scan | None:
        """The scan that all its sequences were opened with, if they were opened together."""
        first, *others = (tag.origin if tag else None for tag in map(tag_of, self.images.values()))
        return first if all(each is first for each in others) else None

    @property
    def found(self) -> Case | None:
        """The files that it was opened from, with those that were left out."""
        return tag.found if (tag := tag_of(self.primary)) else None

    def loader(self) -> Callable[[], Scan]:
        """Takes what it needs from the layers now, and leaves any slow reading for a thread."""
        grid, case, origin, register = self.grid, self.case, self.origin, self.register
        grids = {name: grid_of(layer, self.layers) for name, layer in self.images.items()}
        for name, layer in self.images.items():
            self.check_unmoved(layer)
            if not (grid.oriented and grids[name].oriented):
                check_same_grid(self.primary.name, grid, layer.name, grids[name])
        data = {name: (pixels(layer), layer.rgb) for name, layer in self.images.items()}
        brain = None if self.brain is None else self.labels_loader(self.brain)

        def load() -> Scan:
            arrays = {name: checked_image(_grey(*each)) for name, each in data.items()}
            if origin and origin.grid is grid:
                scan = replace(origin, sequences=arrays)
            else:
                scan = Scan(arrays, grid, case.name, case.convention)
                if not register or any(grid.difference(each) for each in grids.values()):
                    scan = aligned(scan, grids, register)
            return scan.with_brain(brain().placed_on(grid, case.name).labels) if brain else scan

        return load

    def checksum_loader(self) -> Callable[[], int]:
        """That of the scan which `loader` gives."""
        data, rgb, grid = pixels(self.primary), self.primary.rgb, self.grid
        return lambda: Scan({UNKNOWN_SEQUENCE: checked_image(_grey(data, rgb))}, grid).checksum

    def labels_loader(self, layer: Any, stated: Convention | None = None) -> Callable[[], LabelMap]:
        """Copies the layer's labels now, as the user may go on painting."""
        grid, name, document = grid_of(layer, self.layers), layer.name, document_of(layer)
        snapshot = document.snapshot() if document else None
        data = None if snapshot else pixels(layer)
        try:
            self.check_unmoved(layer)
        except InputError as error:
            return partial(_fail, error)

        def load() -> LabelMap:
            if snapshot:
                found = replace(snapshot.label_map(), grid=grid)
                return replace(found, name=found.name if found.path else name).following(stated)
            labels = whole_labels(np.array(data), name)
            candidates = conventions_fitting(values_in(labels))
            return LabelMap(labels, grid, name, candidates, guessed=True).following(stated)

        return load

    def check_unmoved(self, layer: Any) -> None:
        """Methods and scores go voxel by voxel, whatever napari's Transform tool has done."""
        own, scans = (
            np.concatenate([*map(np.ravel, transform(x).values())]) for x in (layer, self.primary)
        )
        if own.shape == scans.shape and not np.allclose(own, scans, atol=1e-4):
            raise InputError(
                f"{layer.name} has been moved against {self.primary.name} with the Transform tool; "
                "reset the transform (Alt-click that tool's button)."
            )

    def pinned(self, recipe: Recipe) -> Recipe:
        """If layers were deleted, name the rest, so that the files give the same voxels."""
        origin = self.origin
        if recipe.sequences or not origin or set(origin.sequences) <= set(self.images):
            return recipe
        return recipe.replace(sequences=recipe.sequences_among(self.images))

    def owns(self, layer: Any) -> bool | None:
        """Whether the layer is this patient's, or None if nothing says."""
        tag = tag_of(layer)
        if tag and tag.case:
            return tag.case.key == self.case.key
        if layer in self.images.values():
            return True
        return self.owns_file(source_of(layer) or Path(layer.name.replace("/", " ")))

    def owns_file(self, path: Path) -> bool | None:
        return is_named_for(path, self.case.name, source_of(self.primary))

    def _still_open(self, reference: Callable[[], Any]) -> Any:
        return layer if (layer := reference()) is not None and layer in self.layers else None

    def _default(self, layers: list[Any]) -> Any:
        """A layer that names no patient is a default only while there is just one."""
        allowed = (True,) if self.others else (True, None)
        return next((x for owned in allowed for x in layers if self.owns(x) is owned), None)


def open_cases(layers: Any, sessions: Mapping[str, CaseSession], register: bool) -> list[OpenCase]:
    """Layers from elsewhere form a case when their names differ only in the sequence."""
    cases: dict[str, OpenCase] = {}
    for layer in layers:
        if not isinstance(layer, Image):
            continue
        tag = tag_of(layer)
        if tag and tag.role is Role.SEQUENCE and tag.case and tag.sequence:
            case, sequence = tag.case, tag.sequence
        elif tag or name_of(layer).content == names.TRUTH:
            continue
        else:
            case, sequence = foreign_case(layer)
        if case.key in cases and sequence in cases[case.key].images and not tag:
            case = CaseKey(layer.unique_id.hex, layer.name)
        if case.key not in cases:
            cases[case.key] = OpenCase(case, sessions[case.key], layers, register)
        cases[case.key].images[sequence] = layer
    for each in cases.values():
        each.others = [other for other in cases.values() if other is not each]
    return list(cases.values())


def is_truth(layer: Any) -> bool:
    """Whether fuzzyseg opened it as ground truth. Another plugin's labels may be anything."""
    tag = tag_of(layer)
    return bool(tag and tag.role is Role.TRUTH)


def is_scorable(layer: Any) -> bool:
    tag = tag_of(layer)
    return isinstance(layer, Labels) and not (tag and tag.role in (Role.AID, Role.BRAIN))


def _fail(error: InputError) -> LabelMap:
    raise error


def _grey(data: Any, rgb: bool) -> Array:
    array = np.asarray(data)
    return array[..., :3] @ LUMA if rgb else array
