"""Between a scan's grid and the place of a layer in napari's world."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.plugin.state.tags import Role, tag_of


def pixels(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def geometry(layer: Any) -> dict[str, Any]:
    placed = {"scale": tuple(layer.scale), "translate": tuple(layer.translate)}
    return placed | {"units": layer.units} | transform(layer)


def grid_of(layer: Any, layers: Iterable[Any]) -> Grid:
    """A layer from elsewhere has millimetres only if it has a scale or a unit of length."""
    shape, tag = tuple(pixels(layer).shape[: layer.ndim]), tag_of(layer)
    if (
        tag
        and (lies_on(tag.grid, shape, geometry(layer)) or tag.grid.storage is None)
        and tag.grid.shape == shape
    ):
        return tag.grid
    if known := grid_from_geometry(shape, geometry(layer), layers):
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


def transform(layer: Any) -> dict[str, Any]:
    return {"affine": layer.affine.affine_matrix, "rotate": layer.rotate, "shear": layer.shear}


def placement(grid: Grid) -> dict[str, Any]:
    """The layer arguments that put a grid upright and in millimetres."""
    if grid.spacing is None:
        return {}
    origin = (0.0,) * len(grid.shape) if grid.affine is None else -grid.affine[2::-1, 3]
    return {"scale": grid.spacing, "translate": tuple(map(float, origin)), "units": "mm"}


def grid_from_geometry(
    shape: tuple[int, ...], state: Mapping[str, Any], layers: Iterable[Any]
) -> Grid | None:
    """The grid of the scans among `layers` that an untagged layer lies on, if they all agree."""
    tags = (tag for tag in map(tag_of, layers) if tag and tag.role is Role.SEQUENCE)
    grids = [tag.grid for tag in tags if lies_on(tag.grid, shape, state)]
    return grids[0] if len({_storage(grid) for grid in grids}) == 1 else None


def lies_on(grid: Grid, shape: tuple[int, ...], state: Mapping[str, Any]) -> bool:
    wanted = {"scale": 1.0, "translate": 0.0} | placement(grid)
    return tuple(shape) == grid.shape and all(
        np.allclose(state[name], wanted[name], atol=1e-3) for name in ("scale", "translate")
    )


def is_transformed(state: Mapping[str, Any]) -> bool:
    """Whether napari's Transform tool, or a program, has moved, turned or sheared a layer."""
    matrices = (np.asarray(state[name], float) for name in ("affine", "rotate") if name in state)
    is_moved = any(not np.allclose(each, np.eye(len(each)), atol=1e-4) for each in matrices)
    return is_moved or not np.allclose(state.get("shear", 0), 0, atol=1e-4)


def _storage(grid: Grid) -> object:
    if (storage := grid.storage) is None:
        return None
    return storage.space, storage.rigid_space, tuple(storage.affine.round(3).ravel().tolist())
