"""Which layers of a viewer make up which case."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.io import names
from fuzzyseg.io.label_files import whole_labels
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap, check_same_grid, conventions_fitting, values_in
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES, UNKNOWN_SEQUENCE, Scan
from fuzzyseg.plugin.tags import Case, Role, grid_from_geometry, lies_on, tag_of

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass
class OpenCase:
    case: Case
    images: dict[str, Any] = field(default_factory=dict)  # Image layers, by sequence
    brain: Any = None  # the Labels layer that the user has chosen as the brain mask

    @property
    def primary(self) -> Any:
        return next(self.images[name] for name in SEQUENCE_TITLES if name in self.images)

    @property
    def grid(self) -> Grid:
        return grid_of(self.primary)

    def loader(self) -> Callable[[], Scan]:
        """Takes what it needs from the layers now, and leaves any slow reading for a thread."""
        grid, case = self.grid, self.case
        for layer in self.images.values():
            check_same_grid(self.primary.name, grid, layer.name, grid_of(layer))
        data = {name: (pixels(layer), layer.rgb) for name, layer in self.images.items()}
        tags = {name: tag_of(layer) for name, layer in self.images.items()}
        sources = {name: tag.source for name, tag in tags.items() if tag and tag.source}
        brain = None if self.brain is None else pixels(self.brain)
        if brain is not None:
            check_same_grid(self.primary.name, grid, self.brain.name, grid_of(self.brain))

        def load() -> Scan:
            scan = Scan.from_arrays(None, **{name: _grey(*each) for name, each in data.items()})
            scan = Scan(scan.sequences, grid, case.name, case.convention, sources)
            return scan if brain is None else scan.with_brain(brain)

        return load

    def pinned(self, recipe: Recipe) -> Recipe:
        """If layers were deleted, name the rest, so that the files give the same voxels."""
        tag = tag_of(self.primary)
        if recipe.sequences or not tag or set(tag.loaded_with) <= set(self.images):
            return recipe
        return recipe.replace(sequences=recipe.sequences_among(self.images))

    def owns(self, layer: Any) -> bool | None:
        """Whether the layer is this patient's, or None if nothing says."""
        tag = tag_of(layer)
        if tag and tag.case:
            return tag.case.key == self.case.key
        if layer in self.images.values():
            return True
        source = _source(layer)
        own_name = names.stem(source) if source else layer.name
        for text in (own_name, *([source.parent.name] if source else [])):
            if re.search(rf"(?<![^\W_]){re.escape(self.case.name)}(?![^\W_])", text, re.IGNORECASE):
                return True
            if names.patient_in(text):
                return False
        return None


def open_cases(layers: Iterable[Any]) -> list[OpenCase]:
    """Layers from elsewhere form a case when their names differ only in the sequence."""
    cases: dict[str, OpenCase] = {}
    for layer in layers:
        if not isinstance(layer, Image):
            continue
        tag = tag_of(layer)
        if tag and tag.role is Role.SEQUENCE and tag.case and tag.sequence:
            case, sequence = tag.case, tag.sequence
        elif tag or is_truth(layer):
            continue
        else:
            case, sequence = _foreign_case(layer)
        if sequence in cases.get(case.key, OpenCase(case)).images and not tag:
            case = Case(layer.unique_id.hex, layer.name)
        cases.setdefault(case.key, OpenCase(case)).images[sequence] = layer
    return list(cases.values())


def is_truth(layer: Any) -> bool:
    if tag := tag_of(layer):
        return tag.role is Role.TRUTH
    name = re.sub(r" \[\d+\]$", "", layer.name)
    return names.parse(names.stem(Path(name))).role in names.TRUTH_ROLES


def is_scorable(layer: Any) -> bool:
    tag = tag_of(layer)
    return isinstance(layer, Labels) and not (tag and tag.role in (Role.AID, Role.BRAIN))


def pixels(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def geometry(layer: Any) -> dict[str, Any]:
    return {"scale": tuple(layer.scale), "translate": tuple(layer.translate), "units": layer.units}


def grid_of(layer: Any) -> Grid:
    """A layer from elsewhere has millimetres only if it has a scale or a unit of length."""
    shape, tag = tuple(pixels(layer).shape[: layer.ndim]), tag_of(layer)
    if (
        tag
        and (lies_on(tag.grid, shape, geometry(layer)) or tag.grid.header is None)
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


def labels_loader(layer: Any, stated: Convention | None = None) -> Callable[[], LabelMap]:
    data, grid, name, tag = pixels(layer), grid_of(layer), layer.name, tag_of(layer)

    def load() -> LabelMap:
        labels = whole_labels(np.array(data), name)  # a copy, as the user may go on painting
        values = values_in(labels)
        candidates = tag.conventions(values) if tag else conventions_fitting(values)
        return LabelMap(labels, grid, name, candidates).following(stated)

    return load


def _source(layer: Any) -> Path | None:
    tag = tag_of(layer)
    path = (tag and tag.source) or layer.source.path
    return Path(path) if path else None


def _foreign_case(layer: Any) -> tuple[Case, str]:
    name, source = names.parse(names.stem(Path(layer.name))), _source(layer)
    if name.role not in SEQUENCE_TITLES:
        return Case(layer.unique_id.hex, layer.name), UNKNOWN_SEQUENCE
    key = f"{source.parent if source else ''}:{name.case}:{pixels(layer).shape}"
    return Case(key, name.case or "layers"), str(name.role)


def _grey(data: Any, rgb: bool) -> Array:
    array = np.asarray(data)
    return array[..., :3] @ _LUMA if rgb else array
