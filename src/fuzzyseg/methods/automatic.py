"""The `auto` method, which is learned."""

from fuzzyseg.core.network.heads import picture_looks
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.progress import report
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.hints import Canvas, Splitter
from fuzzyseg.core.tumor.learned.canvases import picture_canvas, volume_canvas
from fuzzyseg.core.tumor.learned.picture import mass_in_picture
from fuzzyseg.core.tumor.learned.prediction import predict
from fuzzyseg.core.tumor.learned.settings import LearnedSettings
from fuzzyseg.core.tumor.learned.volume import FirstLook, tumor_in_volume
from fuzzyseg.methods.method import UNTOUCHED, Method, Task


def _segment(task: Task) -> Finding:
    find = _in_volume if task.prepared.brain.ndim == 3 else _in_picture
    return task.cache.get("finding", (task.prepared, task.settings), lambda: find(task))


def _in_picture(task: Task) -> Finding:
    prepared, model = task.prepared, task.settings.load_model()
    image, spacing = next(iter(prepared.images.values())), prepared.spacing
    looks = task.cache.get(
        "network", (prepared, model), lambda: picture_looks(model, image, spacing)
    )
    return mass_in_picture(looks["mass"], prepared.brain, spacing, task.settings)


def _in_volume(task: Task) -> Finding:
    model, (layout, first) = task.settings.load_model(), first_look(task)
    regions, prediction = first.regions(task.settings), None
    if first.found:
        prediction = task.cache.get(
            "network", (first, regions), lambda: predict(model, first.brain, first.found, regions)
        )
    return tumor_in_volume(layout, first, prediction, task.settings).turned_back(layout)


def first_look(task: Task) -> tuple[Layout, FirstLook]:
    model = task.settings.load_model()

    def look() -> tuple[Layout, FirstLook]:
        report("Finding lesions", 0.1)
        layout = Layout(task.prepared, for_networks=True)
        return layout, FirstLook.at(layout, model)

    return task.cache.get("first look", (task.prepared, model), look)


def _splitter(task: Task) -> Splitter:
    model, (layout, first) = task.settings.load_model(), first_look(task)
    return task.prepared.box, lambda whole: layout.back_each(
        first.split(model, layout.laid_out(whole))
    )


def _canvas(task: Task) -> Canvas | None:
    model, prepared = task.settings.load_model(), task.prepared
    if "outliner" not in model.signatures:  # the first version's networks take no prompts
        return None
    if prepared.brain.ndim == 2:
        return picture_canvas(model, prepared)
    layout, first = first_look(task)
    if layout.is_slab or not first.brain.images:
        return None
    return volume_canvas(model, prepared, layout, first.brain)


AUTO = Method(
    "auto",
    "Automatic",
    "One small network finds the lesions, and another outlines their tissues.",
    LearnedSettings,
    _segment,
    default=UNTOUCHED,
    has_clusters=False,
    knows_sequences=True,
    unused_settings=lambda _, ndim: set() if ndim == 3 else {"estimate_edema"},
    splitter=_splitter,
    canvas=_canvas,
    learns_from_visits=True,
    model=LearnedSettings.load_model,
)
