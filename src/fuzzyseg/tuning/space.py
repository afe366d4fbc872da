"""The settings that a search may change, and between which values."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.settings import Settings
from fuzzyseg.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False


_PUBLISHED = {
    "m": Range(1.1, 4),
    "lam": Range(2, 4),
    "t": Range(1024, 5000),
    **dict.fromkeys(("a1", "a2", "a3"), Range(1.1, 10)),
}


def searchable(recipe: Recipe, ndim: int) -> dict[str, Range]:
    """Every setting that has a search range and an effect on an image of `ndim` axes."""
    unused = recipe.unused_settings(ndim)
    return {
        name: Range(*about.search, about.log)
        for name, about in recipe.settings.describe().items()
        if about.search and name not in unused
    }


def default_ranges(recipe: Recipe, ndim: int) -> dict[str, Range]:
    ranges, fixed = searchable(recipe, ndim), recipe.settings.fixed_in_search
    return {name: each for name, each in ranges.items() if name not in fixed} or ranges


def published_ranges(recipe: Recipe, ndim: int) -> dict[str, Range]:
    """The ranges of the fuzzy-metric paper, for those of its settings that the method has."""
    ranges = {name: _PUBLISHED[name] for name in searchable(recipe, ndim) if name in _PUBLISHED}
    return ranges or default_ranges(recipe, ndim)


class Space:
    """Turns vectors into settings. Logarithmic and whole-number settings are handled here."""

    def __init__(self, start: Settings, ranges: Mapping[str, Range]) -> None:
        if not ranges:
            raise InputError("Choose at least one setting to tune.")
        about = start.describe()
        for name, each in ranges.items():
            for end in (each.low, each.high):
                start.replace(**{name: end})  # raises if the name or the value is not allowed
            if about[name].kind not in (int, float):
                raise InputError(f"The setting '{name}' is not a number, so it cannot be tuned.")
            if each.low > each.high or (each.log and each.low <= 0):
                raise InputError(f"The range of '{name}' must rise, from above 0 on a log scale.")
        self._start, self._ranges = start, dict(ranges)
        self._whole = {name for name in ranges if about[name].kind is int}
        self.low = self._encode({name: each.low for name, each in ranges.items()})
        self.high = self._encode({name: each.high for name, each in ranges.items()})
        self.guess = self._encode({name: getattr(start, name) for name in ranges})

    def settings(self, vector: Array) -> Settings:
        values = {}
        for (name, each), gene in zip(self._ranges.items(), vector.tolist(), strict=True):
            value = float(f"{np.exp(gene) if each.log else gene:.4g}")  # readable in a recipe
            value = min(max(value, each.low), each.high)
            values[name] = round(value) if name in self._whole else value
        return self._start.replace(**values)

    def _encode(self, values: Mapping[str, float]) -> Array:
        return np.array(
            [
                np.log(max(values[name], each.low)) if each.log else values[name]
                for name, each in self._ranges.items()
            ],
            float,
        )
