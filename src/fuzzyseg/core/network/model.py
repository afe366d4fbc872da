"""A model file: checking that it is one of ours, and running its networks.

The file is an ONNX graph with no inputs. Each output is the bytes of one network's own graph, and
the metadata says what each network takes and gives.
"""

import hashlib
import json
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from fuzzyseg.core.arrays import Array, Box
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.network import first_version
from fuzzyseg.core.network.graph import Graph, damaged
from fuzzyseg.core.network.signature import NETWORKS

FORMAT, VERSION = "fuzzyseg-model", 2
SHIPPED_FILE = Path(__file__).with_name("shipped.onnx")
MOST_BYTES = 100_000_000


class Model:
    """The networks of one file. Each is opened when it is first needed."""

    def __init__(self, content: bytes, name: str) -> None:
        self.name, self.digest = name, hashlib.sha256(content).hexdigest()
        self._file = Graph(content, name)
        self.metadata, self._graphs = self._file.metadata, dict[str, Graph]()
        version = self.metadata.get("version", "")
        if self.metadata.get("format") != FORMAT or not version.isdecimal():
            raise InputError(f"{name} is an ONNX file, but not one that `fuzzyseg train` wrote.")
        self.version = int(version)
        if self.version > VERSION:
            raise InputError(
                f"{name} is a version {version} model from a newer fuzzyseg; this one reads up "
                f"to version {VERSION}, so upgrade it."
            )
        self.signatures = first_version.NETWORKS if self.version == 1 else NETWORKS
        if self.version == VERSION and self.metadata.get("networks") != described_networks():
            raise damaged(name)

    def graph_content(self, network: str) -> bytes:
        """The network's own ONNX file."""
        return self._file.run(network, [{}])[0].tobytes()

    def run(self, network: str, images: Array, context: Array | None = None) -> Array:
        """Log odds as (looks, outputs, *shape): from the images, and from their mirror image.

        `context` may be one value for each of its maps. Whole maps need images whose sides are
        already a multiple of the network's.
        """
        if self.version == 1 and network not in first_version.OWN_NETWORKS:
            return shipped_model().run(network, images, context)
        signature, shape = self.signatures[network], images.shape[1:]
        spare = [-side % signature.multiple for side in shape]
        margins = [(each // 2, each - each // 2) for each in spare]
        feed = {"images": np.pad(images, [(0, 0), *margins]) if any(spare) else images}
        padded = feed["images"].shape[1:]
        if signature.context:
            maps = np.zeros((len(signature.context), *(side // 2 for side in padded)), np.float32)
            maps.T[:] = 0 if context is None else context.T
            feed["context"] = maps
        feeds = [{n: each[np.newaxis, ..., ::way] for n, each in feed.items()} for way in (1, -1)]
        plain, mirrored = self._outputs(network, feeds)
        expected = (1, len(signature.gives), *((1, 1, 1) if network == "sequence" else padded))
        if plain.shape != expected or not np.isfinite(plain.sum() + mirrored.sum()):
            raise damaged(self.name)
        own = tuple(slice(at, at + side) for (at, _), side in zip(margins, shape, strict=True))
        kept: Box = (slice(None), *own)
        return np.stack([plain[0][kept], mirrored[0, ..., ::-1][kept]])

    def _outputs(self, network: str, feeds: list[dict[str, Array]]) -> list[Array]:
        if self.version == 1:
            return first_version.run(self._file, network, feeds)
        if network not in self._graphs:
            self._graphs[network] = Graph(self.graph_content(network), self.name)
        return self._graphs[network].run("odds", feeds)


def described_networks() -> str:
    """What each network takes and gives, as a model file records it."""
    return json.dumps({name: each._asdict() for name, each in NETWORKS.items()})


def read_model(path: Path) -> Model:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is larger than a model's limit of {MOST_BYTES:,} bytes.")
        return Model(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"The model {path} cannot be opened: {error.strerror}.") from None


@cache
def shipped_model() -> Model:
    return read_model(SHIPPED_FILE)


@cache
def shipped_digest() -> str:
    """The shipped model's SHA-256, found without loading the model."""
    return hashlib.sha256(SHIPPED_FILE.read_bytes()).hexdigest()


@lru_cache(2)
def model_with_digest(path: Path, digest: str) -> Model:
    """The model that a recipe names, provided that the file still holds it."""
    model = read_model(path)
    if model.digest != digest:
        raise InputError(
            f"{path.name} is not the model that this recipe was made with; to use it all the "
            "same, set `model` again."
        )
    return model
