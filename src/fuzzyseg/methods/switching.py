"""Choosing between `auto` and `cascade` by `model`, as recipes up to version 3 do."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fuzzyseg.core.network.model import shipped_digest
from fuzzyseg.core.network.settings import NO_MODEL, SHIPPED
from fuzzyseg.methods.automatic import AUTO
from fuzzyseg.methods.cascade import CASCADE

_RETIRED = {"clustering_weight", "cascade_weight"}
_NEWER_MODEL = "The recipe was made with another release's shipped model; this release's was used."


class Choice(NamedTuple):
    method: str
    settings: dict[str, Any]
    notes: tuple[str, ...] = ()


def chosen_by(method: str, settings: Mapping[str, Any]) -> Choice:
    """`model` is "none" for the cascade, and anything else for `auto`."""
    learned, free = (set(each.settings.model_fields) for each in (AUTO, CASCADE))
    if method != AUTO.name and not (method == CASCADE.name and "model" in settings):
        return Choice(method, dict(settings))
    model = str(settings.get("model", SHIPPED)).lower()
    if model == NO_MODEL:  # the network's settings never had an effect on it
        return Choice(CASCADE.name, _without(settings, learned | _RETIRED))
    notes = []
    if model == SHIPPED and settings.get("model_sha256") not in (None, "", shipped_digest()):
        notes.append(_NEWER_MODEL)
    if dropped := [name for name in settings if name in free | _RETIRED]:
        notes.append(f"`auto` no longer has these settings, so ignored them: {', '.join(dropped)}.")
    return Choice(AUTO.name, _without(settings, set(dropped)), tuple(notes))


def _without(settings: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}
