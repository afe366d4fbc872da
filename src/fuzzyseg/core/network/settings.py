"""Which model a recipe uses. It is named by its content as well as by its place."""

from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from fuzzyseg.core.network.model import (
    Model,
    model_with_digest,
    read_model,
    shipped_digest,
    shipped_model,
)
from fuzzyseg.core.settings import Settings, setting

SHIPPED, NO_MODEL = "shipped", "none"


class ModelSettings(Settings):
    model: str = setting(
        SHIPPED,
        "Model",
        "The networks: those that come with fuzzyseg, or a file from `fuzzyseg train`.",
        choices=(SHIPPED,),
        files="Model (*.onnx)",
    )
    model_sha256: str = ""

    @model_validator(mode="before")
    @classmethod
    def _name_by_content(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A file's digest is kept unchecked, so that a recipe opens without its model."""
        name, digest = str(values.get("model", SHIPPED)), values.get("model_sha256")
        if name.lower() == SHIPPED:
            name, digest = SHIPPED, shipped_digest()
        elif not digest:
            path = Path(name).expanduser().absolute()
            name, digest = str(path), read_model(path).digest
        return {**values, "model": name, "model_sha256": digest}

    def replace(self, /, **changes: Any) -> Self:
        """Setting `model` takes whatever that file holds now."""
        return super().replace(**({"model_sha256": ""} if "model" in changes else {}) | changes)

    def load_model(self) -> Model:
        if self.model == SHIPPED:
            return shipped_model()
        return model_with_digest(Path(self.model), self.model_sha256)
