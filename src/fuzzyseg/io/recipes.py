"""Recipe files. Every value is written out, so a later change of defaults cannot alter one."""

from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.pipeline.recipe import Recipe

VERSION = 1


def load_recipe(path: str | Path) -> Recipe:
    path = Path(path)
    document = read_versioned(path, "recipe", VERSION)
    try:
        return Recipe(**document)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def save_recipe(recipe: Recipe, path: str | Path) -> None:
    write_versioned(Path(path), "recipe", VERSION, recipe.model_dump(mode="json"))
