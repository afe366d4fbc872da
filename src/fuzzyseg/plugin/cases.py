"""Which layers of a viewer make up which case."""

import re
from collections.abc import Callable, Iterable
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
from fuzzyseg.io import formats, names
from fuzzyseg.io.label_files import whole_labels
from fuzzyseg.io.pictures import LUMA
from fuzzyseg.pipeline.align import aligned
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap, check_same_grid, conventions_fitting, values_in
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.scan import Scan, checked_image
from fuzzyseg.plugin.tags import CaseKey, Role, document_of, grid_from_geometry, lies_on, tag_of


@dataclass
class OpenCase:
    case: CaseKey
    images: dict[str, Any] = field(default_factory=dict)  # Image layers, by sequence
    brain: Any = None  # the Labels layer that the user has chosen as the brain mask
    register: bool = True

    @property
    def primary(self) -> Any:
        return next(self.images[name] for name in SEQUENCE_TITLES if name in self.images)

    @property
    def shown(self) -> Any:
        """The sequence that the user sees."""
        visible = (self.images.get(name) for name in SEQUENCE_TITLES)
        return next((layer for layer in visible if layer and layer.visible), self.primary)

    @property
    def grid(self) -> Grid:
        return grid_of(self.primary)

    @property
    def origin(self) -> Scan | None:
        """The scan that all its sequences were opened with, if they were opened together."""
        first, *others = (tag.origin if tag else None for tag in map(tag_of, self.images.values()))
        return first if all(each is first for each in others) else None

    def loader(self) -> Callable[[], Scan]:
        """Takes what it needs from the layers now, and leaves any slow reading for a thread."""
        grid, case, origin, register = self.grid, self.case, self.origin, self.register
        grids = {name: grid_of(layer) for name, layer in self.images.items()}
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
        grid, name, document = grid_of(layer), layer.name, document_of(layer)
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
            np.concatenate([*map(np.ravel, _transform(x).values())]) for x in (layer, self.primary)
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
        return self.owns_file(_source(layer) or Path(layer.name.replace("/", " ")))

    def owns_file(self, path: Path) -> bool | None:
        own_name = re.compile(rf"(?<![^\W_]){re.escape(self.case.name)}(?![^\W_])", re.IGNORECASE)
        if own_name.search(formats.stem(path)):
            return True
        name, scan = names.parse(formats.stem(path)), _source(self.primary)
        known = {*names.words_of(self.case.name), *names.words_of(scan.name if scan else "")}
        strangers = set(name.owner + name.numbers) - known
        # A word such as "network" may name a tool, but beside "seg" it names a person.
        if any(name.content == names.TRUTH or not word.isalpha() for word in strangers):
            return False
        if scan is None or not path.is_absolute():
            return None
        if own_name.search(path.parent.name):
            return True
        is_elsewhere = path.parent != scan.parent and self.case.name == scan.parent.name
        is_another_case = is_elsewhere and path.parent.parent == scan.parent.parent
        return False if is_another_case and name.content == names.TRUTH else None


def open_cases(layers: Iterable[Any]) -> list[OpenCase]:
    """Layers from elsewhere form a case when their names differ only in the sequence."""
    cases: dict[str, OpenCase] = {}
    for layer in layers:
        if not isinstance(layer, Image):
            continue
        tag = tag_of(layer)
        if tag and tag.role is Role.SEQUENCE and tag.case and tag.sequence:
            case, sequence = tag.case, tag.sequence
        elif tag or _name_of(layer).content == names.TRUTH:
            continue
        else:
            case, sequence = _foreign_case(layer)
        if sequence in cases.get(case.key, OpenCase(case)).images and not tag:
            case = CaseKey(layer.unique_id.hex, layer.name)
        cases.setdefault(case.key, OpenCase(case)).images[sequence] = layer
    return list(cases.values())


def is_truth(layer: Any) -> bool:
    """Whether fuzzyseg opened it as ground truth. Another plugin's labels may be anything."""
    tag = tag_of(layer)
    return bool(tag and tag.role is Role.TRUTH)


def is_scorable(layer: Any) -> bool:
    tag = tag_of(layer)
    return isinstance(layer, Labels) and not (tag and tag.role in (Role.AID, Role.BRAIN))


def pixels(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def geometry(layer: Any) -> dict[str, Any]:
    placed = {"scale": tuple(layer.scale), "translate": tuple(layer.translate)}
    return placed | {"units": layer.units} | _transform(layer)


def grid_of(layer: Any) -> Grid:
    """A layer from elsewhere has millimetres only if it has a scale or a unit of length."""
    shape, tag = tuple(pixels(layer).shape[: layer.ndim]), tag_of(layer)
    if (
        tag
        and (lies_on(tag.grid, shape, geometry(layer)) or tag.grid.storage is None)
        and tag.grid.shape == shape
    ):
        return tag.grid
    if known := grid_from_geometry(shape, geometry(layer)):
        return known
    factors = [
        (1 * unit).m_as("mm") if unit.is_compatible_with("mm") else None for unit in layer.units
    ]
    if not any(factors) and np.allclose(layer.scale, 1):
        return Grid(shape)
    steps = (
        abs(float(step)) * (factor or 1) for step, factor in zip(layer.scale, factors, strict=True)
    )
    return Grid(shape, tuple(steps))


def _transform(layer: Any) -> dict[str, Any]:
    return {"affine": layer.affine.affine_matrix, "rotate": layer.rotate, "shear": layer.shear}


def _fail(error: InputError) -> LabelMap:
    raise error


def _name_of(layer: Any) -> names.Name:
    return names.parse(formats.stem(Path(re.sub(r" \[\d+\]$", "", layer.name).replace("/", " "))))


def _source(layer: Any) -> Path | None:
    tag = tag_of(layer)
    path = (tag and tag.source) or layer.source.path
    return Path(path) if path else None


def _foreign_case(layer: Any) -> tuple[CaseKey, str]:
    name, source = _name_of(layer), _source(layer)
    if name.content not in SEQUENCE_TITLES:
        return CaseKey(layer.unique_id.hex, layer.name), UNKNOWN_SEQUENCE
    key = f"{source.parent if source else ''}:{name.case}:{pixels(layer).shape}"
    return CaseKey(key, name.case or "layers"), str(name.content)


def _grey(data: Any, rgb: bool) -> Array:
    array = np.asarray(data)
    return array[..., :3] @ LUMA if rgb else array
