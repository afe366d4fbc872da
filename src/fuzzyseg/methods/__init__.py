"""The one table of methods. Widgets, menus, commands and recipes all read it."""

from fuzzyseg.core.errors import InputError
from fuzzyseg.methods.automatic import AUTO
from fuzzyseg.methods.cascade import CASCADE
from fuzzyseg.methods.method import Method
from fuzzyseg.methods.papers import CLUSTERING_METHODS

METHODS = {AUTO.name: AUTO, CASCADE.name: CASCADE, **CLUSTERING_METHODS}
DEFAULT_METHOD = AUTO.name


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'; choose from {', '.join(METHODS)}.")
    return METHODS[name]
