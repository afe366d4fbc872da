"""What a row of the method table declares, and what its `segment` function is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fuzzyseg.core.clustering import Samples
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.settings import Settings
from fuzzyseg.core.tumor.cleanup import NO_CLEANUP, Cleanup
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.hints import Canvas, Splitter

Value = TypeVar("Value")


class Cache:
    """Keeps the last answer of each stage, so that a small change of settings is cheap."""

    def __init__(self) -> None:
        self._answers: dict[str, tuple[object, Any]] = {}

    def get(self, stage: str, key: object, compute: Callable[[], Value]) -> Value:
        kept = self._answers.get(stage)
        if kept is None or kept[0] != key:
            kept = self._answers[stage] = (key, compute())
        return kept[1]


@dataclass(frozen=True)
class Task:
    """One run of a method on one scan."""

    prepared: Prepared
    settings: Any  # an instance of the row's own `settings`
    seed: int
    position_weight: float
    picked_clusters: tuple[int, ...] | None  # by the user, on this scan
    cache: Cache

    def samples(self) -> Samples:
        prepared, weight = self.prepared, self.position_weight
        return self.cache.get(
            "samples", (prepared, weight), lambda: Samples.of(prepared.features(weight))
        )


@dataclass(frozen=True)
class Preset:
    """A whole pipeline: the steps round a method, and the settings that differ from its own."""

    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    cleanup: Cleanup = field(default_factory=Cleanup)
    settings: Mapping[str, Any] = field(default_factory=dict)


UNTOUCHED = Preset(Preprocessing(normalization="none", smoothing="none"), NO_CLEANUP)
"""For a method that prepares its own input and needs no clean-up."""


@dataclass(frozen=True)
class Method:
    """Callers ask a row what it can do, and never which method it is."""

    name: str
    title: str
    summary: str
    settings: type[Settings]
    segment: Callable[[Task], Finding]
    published: Preset | None = None
    default: Preset = field(default_factory=Preset)
    # Whether it partitions the voxels. If so it has a cluster map, a position weight and a
    # preview, and treats one slice as it treats a volume.
    has_clusters: bool = True
    # Whether it takes all sequences, each in its own role, or by default only the first.
    knows_sequences: bool = False
    # Whether follow-up may share its networks' answers between visits.
    learns_from_visits: bool = False
    # The settings that have no effect on an image with this many axes.
    unused_settings: Callable[[Any, int], set[str]] = lambda settings, _ndim: settings.inactive()
    # How it splits a volume's outline into tissues. A row with no way gets the cascade's.
    splitter: Callable[[Task], Splitter] | None = None
    # Its network for hints. On a row with none, rules act, unless a hint asks for `auto`'s.
    canvas: Callable[[Task], Canvas | None] | None = None
    # The model that its settings name, which also finds the brain in a head.
    model: Callable[[Any], Model] | None = None

    def default_sequences(self, present: tuple[str, ...]) -> tuple[str, ...]:
        """`present` starts with the sequence that shows a tumour best."""
        return present if self.knows_sequences else present[:1]
