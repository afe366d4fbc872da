"""Recipe files. Every value is written out, so a later change of defaults cannot alter one."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.network.settings import NO_MODEL, SHIPPED
from fuzzyseg.io.json_files import read_with_version, write_versioned
from fuzzyseg.pipeline.recipe import Recipe

VERSION = 6


def load_recipe(path: str | Path) -> Recipe:
    path = Path(path)
    document, version = read_with_version(path, "recipe", VERSION)
    try:
        return stored_recipe(document, path.parent, before_models=version < 2)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def save_recipe(recipe: Recipe, path: str | Path) -> None:
    write_versioned(Path(path), "recipe", VERSION, recipe_document(recipe, Path(path).parent))


def recipe_document(recipe: Recipe, folder: Path) -> dict[str, Any]:
    """A recipe as JSON data. A model's path is relative to `folder`, so both can move."""

    def from_folder(model: str) -> str:
        same_drive = Path(model).drive == folder.absolute().drive
        relative = os.path.relpath(Path(model).resolve(), folder.resolve()) if same_drive else model
        return Path(relative).as_posix()

    document = recipe.model_dump(mode="json", exclude=None if recipe.fitted_to else {"fitted_to"})
    return _with_model_path(document, from_folder)


def stored_recipe(document: dict[str, Any], folder: Path, *, before_models: bool) -> Recipe:
    """The reverse of `recipe_document`. Before there were models, `auto` used none."""
    settings = document.get("settings", {})
    if before_models and document.get("method", "auto") == "auto" and isinstance(settings, dict):
        document = document | {"settings": {"model": NO_MODEL} | settings}
    return Recipe(**_with_model_path(document, lambda model: str((folder / model).resolve())))


def _with_model_path(document: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    settings = document.get("settings")
    model = settings.get("model") if isinstance(settings, dict) else None
    if not isinstance(model, str) or model.lower() in (SHIPPED, NO_MODEL):
        return document
    return document | {"settings": document["settings"] | {"model": change(model)}}
