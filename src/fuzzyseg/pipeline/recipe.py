"""Everything that decides a result, apart from the scan."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, model_validator

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.settings import Settings, setting
from fuzzyseg.core.tumor.cleanup import Cleanup
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.methods import DEFAULT_METHOD, method_named
from fuzzyseg.methods.method import Method
from fuzzyseg.methods.switching import chosen_by
from fuzzyseg.pipeline.scan import Scan


class CaseChoices(Settings):
    """Clicks, which mean something on one scan only and are ignored on any other."""

    case_id: str
    checksum: int
    clusters: tuple[int, ...] | None = None  # from 1, darkest first; None means the brightest
    hints: tuple[Hint, ...] = ()
    from_nothing: bool = False  # the hints start from an empty mask, not the method's


class Recipe(Settings):
    method: str
    settings: SerializeAsAny[Settings]
    preprocessing: Preprocessing
    cleanup: Cleanup
    seed: int = setting(
        0, "Seed", "The same seed gives the same voxels.", low=0, high=2**31 - 1, advanced=True
    )
    position_weight: float = setting(
        0.0,
        "Position weight",
        "Cluster on voxel position too. At 1, the width of a brain counts as much as the whole "
        "intensity range.",
        low=0,
        high=10,
        advanced=True,
    )
    # Empty means all that the scan has for `auto` and `cascade`, and else the first of these.
    sequences: tuple[Literal[tuple(SEQUENCE_TITLES)], ...] = ()  # type: ignore[valid-type]
    this_case_only: CaseChoices | None = None
    fitted_to: tuple[int, ...] = ()  # checksums of the scans whose ground truth tuned it
    notes: tuple[str, ...] = Field((), exclude=True)  # what was changed so that it could run

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Whatever is left out takes the method's default."""
        name, settings = str(values.get("method", DEFAULT_METHOD)), values.get("settings", {})
        if isinstance(settings, Mapping):
            values = values | chosen_by(name, settings)._asdict()
        method = method_named(str(values.get("method", name)))
        defaults = {
            "settings": method.settings(),
            "preprocessing": method.default.preprocessing,
            "cleanup": method.default.cleanup,
        }
        parts = {name: _merged(name, part, values.get(name, {})) for name, part in defaults.items()}
        return {**values, "method": method.name, **parts}

    @model_validator(mode="after")
    def _each_sequence_once(self) -> Self:
        if len(set(self.sequences)) < len(self.sequences):
            raise InputError("The recipe names a sequence twice.")
        return self

    @classmethod
    def of(cls, method: str = DEFAULT_METHOD, **settings: Any) -> Self:
        """The method's default pipeline, with any of its own settings changed."""
        return cls(**{"method": method, "settings": settings})  # type: ignore[arg-type,unused-ignore]

    @classmethod
    def published(cls, method: str) -> Self:
        """The whole pipeline of the method's paper."""
        preset = method_named(method).published
        if preset is None:
            raise InputError(f"The method '{method}' comes from no paper, so it has no preset.")
        recipe = cls.of(method, **preset.settings)
        return recipe.replace(preprocessing=preset.preprocessing, cleanup=preset.cleanup)

    @property
    def row(self) -> Method:
        """The method's row of the table, which says what it can do."""
        return method_named(self.method)

    def sequences_among(self, present: Collection[str]) -> tuple[str, ...]:
        """The sequences that the recipe uses, on a scan that has those in `present`."""
        if self.sequences and not self.row.knows_sequences:
            return self.sequences  # in the user's order, which decides the brightest cluster
        wanted = self.sequences or present
        return self.row.default_sequences(tuple(name for name in SEQUENCE_TITLES if name in wanted))

    def unused_settings(self, ndim: int) -> set[str]:
        return self.row.unused_settings(self.settings, ndim)

    def with_settings(self, /, **changes: Any) -> Self:
        method, changes, notes = chosen_by(self.method, changes)
        start = self.settings if method == self.method else method_named(method).settings()
        earlier = () if "model" in changes else self.notes
        return self.replace(method=method, settings=start.replace(**changes), notes=earlier + notes)

    def with_fitted(self, checksums: Iterable[int]) -> Self:
        return self.replace(fitted_to=tuple(sorted({*self.fitted_to, *checksums})))

    def choices_for(self, scan: Scan) -> CaseChoices | None:
        choices = self.this_case_only
        return choices if choices and choices.checksum == scan.checksum else None

    def with_choices(self, scan: Scan, **changes: Any) -> Self:
        """Set `clusters`, `hints` or `from_nothing` for this scan."""
        blank = CaseChoices(case_id=scan.case_id, checksum=scan.checksum)
        choices = (self.choices_for(scan) or blank).replace(**changes)
        return self.replace(this_case_only=None if choices == blank else choices)

    def with_hint(self, scan: Scan, hint: Hint) -> Self:
        """Add one after those that it already holds for this scan."""
        earlier = self.choices_for(scan)
        return self.with_choices(scan, hints=(*(earlier.hints if earlier else ()), hint))


def _merged(name: str, default: Settings, given: object) -> Settings:
    if isinstance(given, Mapping):
        return default.replace(**given)
    if type(given) is not type(default):
        raise InputError(
            f"The recipe's '{name}' must be a table of {type(default).__name__} values."
        )
    assert isinstance(given, Settings)
    return given
