"""Frozen, validated settings. Widgets, options, recipes and search ranges derive from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fuzzyseg.core.errors import InputError


@dataclass(frozen=True)
class Description:
    """All that a form, a help page or a search needs to know of one setting."""

    name: str
    kind: Any
    default: Any
    title: str
    help: str
    unit: str
    low: float | None
    high: float | None
    choices: tuple[str, ...]
    advanced: bool
    search: tuple[float, float] | None
    log: bool
    files: str


def setting(
    default: Any,
    title: str,
    help: str,
    *,
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
    unit: str = "",
    advanced: bool = False,
    search: tuple[float, float] | None = None,
    log: bool = False,
    choices: tuple[str, ...] = (),
    files: str = "",
) -> Any:
    """Declare a field. `low` and `high` are inclusive limits and `above` an exclusive one.

    `search` is the range that tuning explores, on a log scale if `log`. A text setting may offer
    `choices`, and besides them any path that fits the pattern `files`.
    """
    extra: dict[str, Any] = {
        "unit": unit,
        "low": low if above is None else above,
        "high": high,
        "advanced": advanced,
        "search": search,
        "log": log,
        "choices": choices,
        "files": files,
    }
    return Field(
        default, title=title, description=help, ge=low, gt=above, le=high, json_schema_extra=extra
    )


class Settings(BaseModel):
    """Base of every settings class. A bad value raises InputError."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    fixed_in_search: ClassVar[frozenset[str]] = frozenset()
    """Settings that have a search range but are tuned only on request."""

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_sentence(error.errors()[0], type(self))) from None

    def replace(self, /, **changes: Any) -> Self:
        return type(self)(**{**dict(self), **changes})

    def inactive(self) -> set[str]:
        """The settings that have no effect, given the others."""
        return set()

    @classmethod
    def describe(cls) -> dict[str, Description]:
        return {
            name: Description(
                name=name,
                kind=str if is_choice else field.annotation,
                default=field.default,
                title=field.title or name,
                help=field.description or "",
                **field.json_schema_extra  # type: ignore[arg-type]
                | ({"choices": get_args(field.annotation)} if is_choice else {}),
            )
            for name, field in cls.model_fields.items()
            if isinstance(field.json_schema_extra, dict)
            for is_choice in [get_origin(field.annotation) is Literal]
        }


def _sentence(problem: Mapping[str, Any], owner: type[Settings]) -> str:
    if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
        return str(cause)
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"There is no setting '{name}'; choose from {', '.join(owner.model_fields)}."
    if problem["type"] == "missing":
        return f"The setting '{name}' is missing."
    rule = problem["msg"].removeprefix("Input ").partition(", unable")[0].partition(", got")[0]
    return f"The setting '{name}' {rule[0].lower()}{rule[1:]}, but is {problem['input']!r}."
