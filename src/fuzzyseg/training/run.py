"""From labelled cases to a model file, and how that model does on patients it did not see."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import torch

from fuzzyseg.core.conventions import BRATS2023
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import thread_count
from fuzzyseg.core.network.model import Model, read_model
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.words import counted
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.json_files import check_folder_writable
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import run
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.scoring import dice_by_region
from fuzzyseg.training.example import Example
from fuzzyseg.training.fit import Schedule, fit
from fuzzyseg.training.from_cases import example_of, phantom_examples
from fuzzyseg.training.model_files import model_content, networks_of
from fuzzyseg.training.split import set_aside
from fuzzyseg.training.unet import WIDTHS, Networks
from fuzzyseg.tuning.fitness import Loader

# From scratch, the smaller networks have learned enough after this share of the steps.
_SHARE_OF_STEPS = {"tumor": 1.0, "brain": 0.3, "picture": 0.45}
_SHARE_OF_LATER_STEPS = {"tumor": 1.0, "picture": 0.35}
_SHARE_OF_FINAL_STEPS = {"tumor": 1.0, "brain": 0.2, "picture": 0.3}
_CATCHING_UP = 2.0  # how much more often the cases that were set aside are drawn at the end
_RARITY = 0.3  # after the first round, a kind of scan with n cases is drawn n ** -0.3 as often

Lesson = tuple[Schedule, list[Example]]


@dataclass(frozen=True)
class Plan:
    start: str | None  # the model to fine-tune, as `auto`'s setting names it; None is from scratch
    steps: tuple[int, ...]  # of each round; the learning rate rises and falls once in a round
    batch_size: int
    set_aside: float | frozenset[str]  # a share of the patients, or the names of cases
    final_steps: int  # on all cases, once those that were set aside have been scored
    seed: int
    terms: str = ""  # of use, for a model made from scratch; any other keeps those of its start


@dataclass(frozen=True)
class Outcome:
    """Mean Dice by region on the cases that were set aside."""

    cases: int
    set_aside: tuple[str, ...]
    before: dict[str, float]  # empty from scratch
    after: dict[str, float]
    tested_model: Path | None  # the one that was scored, if training then went on with all cases
    unlabeled: tuple[str, ...] = ()  # the cases that were left out

    def summary(self) -> str:
        count = self.cases - len(self.set_aside)
        lines = [f"Trained on {counted(count, 'case')}."]
        if not self.set_aside:
            lines[0] += " No patient was set aside, so the model is untested."
        if self.unlabeled:
            lines.append(f"Left out, as they have no labels: {', '.join(self.unlabeled)}")
        if not self.set_aside:
            return "\n".join(lines)
        lines.append(f"Set aside, and not trained on: {', '.join(self.set_aside)}")
        for region, after in self.after.items():
            before = f"{self.before[region]:.3f} before, " if self.before else ""
            lines.append(f"  {region} Dice {before}{after:.3f} after")
        if self.before and fmean(self.after.values()) <= fmean(self.before.values()):
            lines.append("Training did not help on these patients.")
        if self.tested_model:
            lines.append(f"That model is {self.tested_model.name}. It then learned from all cases.")
        return "\n".join(lines)


def train(cases: Sequence[Loader], output: Path, plan: Plan) -> Outcome:
    """The same call after an interruption goes on from the checkpoints beside `output`."""
    start = Recipe.of(model=plan.start) if plan.start else None
    start_model = start.settings.load_model() if start else None  # type: ignore[attr-defined]
    tested = output.with_suffix(".tested.onnx") if plan.final_steps and plan.set_aside else output
    for path in (output, tested):
        _check_output(path, start_model)
    examples, names, aside = read_examples(cases, plan, start)
    testing = [cases[index] for index in aside]
    before = _mean_dice(testing, start, "Scoring the starting model") if start else {}

    torch.set_num_threads(thread_count())
    torch.manual_seed(plan.seed)
    networks = networks_of(start_model) if start_model else Networks(WIDTHS)
    terms = start_model.metadata.get("terms", "") if start_model else plan.terms
    checkpoints = []

    def train_and_write(lessons: list[Lesson], path: Path) -> None:
        for schedule, suited in lessons:
            name = f"{output.name}.{schedule.fingerprint(suited)}.checkpoint"
            checkpoints.append(output.with_name(name))
            fit(networks[schedule.network], suited, schedule, checkpoints[-1])
        report("Writing the model", 1.0)
        write_atomically(path, model_content(networks, terms))

    first, final = lessons_for(examples, aside, plan, start_model and start_model.digest)
    train_and_write(first, tested)
    after = _mean_dice(testing, Recipe.of(model=tested), "Scoring the new model")
    if final:
        train_and_write(final, output)
    for file in checkpoints:
        file.unlink()
    listed = tuple(names[index] for index in aside)
    return Outcome(len(cases), listed, before, after, None if tested == output else tested)


def read_examples(
    cases: Sequence[Loader], plan: Plan, start: Recipe | None
) -> tuple[list[Example], list[str], list[int]]:
    """The examples, their names, and the indices of those that are set aside."""
    examples, names, identities = [], [], []
    for number, load in enumerate(cases):
        report("Reading the cases", number / len(cases))
        scan, truth = load()
        with quietly():
            truth = _with_tissues(truth, scan, start) if start else truth
            examples.append(example_of(scan, truth, from_scratch=start is None))
        names.append(scan.case_id)
        identities.append(scan.identity)
    aside = set_aside(names, identities, plan.set_aside, plan.seed)
    if not any(each.regions.any() for index, each in enumerate(examples) if index not in aside):
        raise InputError("None of the cases to train on has a tumour in its labels.")
    return examples, names, aside


def lessons_for(
    examples: list[Example], aside: list[int], plan: Plan, start: str | None
) -> tuple[list[Lesson], list[Lesson]]:
    """Plan the training before the cases in `aside` are scored, and that after."""
    phantoms = [] if start else phantom_examples()
    first: list[Lesson] = []

    def lessons(chosen: list[Example], steps: int, shares: dict[str, float]) -> list[Lesson]:
        origin = "".join(schedule.fingerprint(suited) for schedule, suited in first) or start
        if first:
            chosen = _with_rare_kinds_favored(chosen)
        volumes = [each for each in chosen + phantoms if not each.is_picture]
        suited = dict.fromkeys(NETWORKS, volumes) | {"picture": chosen + phantoms}
        if start:  # the picture network also looks at heads that have a single sequence
            flat = fmean(map(_share_for_picture_network, chosen))
            shares = {n: share for n, share in (("tumor", 1 - flat), ("picture", flat)) if share}
        return [
            (Schedule(name, count, plan.batch_size, plan.seed, origin), suited[name])
            for name, share in shares.items()
            for count in [max(round(share * steps), 1)]
        ]

    kept = [each for index, each in enumerate(examples) if index not in aside]
    for steps in plan.steps:
        first += lessons(kept, steps, _SHARE_OF_LATER_STEPS if first else _SHARE_OF_STEPS)
    if not plan.final_steps:
        return first, []
    late = [replace(examples[index], weight=_CATCHING_UP) for index in aside]
    return first, lessons(kept + late, plan.final_steps, _SHARE_OF_FINAL_STEPS)


def _with_rare_kinds_favored(examples: list[Example]) -> list[Example]:
    """Reweigh the examples, so that the few of a rare kind of scan are not drowned out."""
    kinds = [
        (each.sequences, each.stripped, each.is_picture, bool(each.regions.any()))
        for each in examples
    ]
    counts = Counter(kinds)
    largest = max(counts.values())
    return [
        replace(each, weight=each.weight * (largest / counts[kind]) ** _RARITY)
        for each, kind in zip(examples, kinds, strict=True)
    ]


def _share_for_picture_network(example: Example) -> float:
    if example.is_picture:
        return 1
    return 0.5 if len(example.sequences) == 1 and not example.stripped else 0


def _check_output(output: Path, start: Model | None) -> None:
    if output.suffix.lower() != ".onnx":
        raise InputError(f"A model is saved as .onnx, not as {output.name}.")
    check_folder_writable(output)
    if output.exists():
        try:
            existing = read_model(output)
        except InputError:
            raise InputError(f"{output} exists and is not a model; choose another name.") from None
        if start and existing.digest == start.digest:
            raise InputError(f"{output} is the model to start from; choose another name.")


def _with_tissues(truth: LabelMap, scan: Scan, start: Recipe) -> LabelMap:
    """A binary mask takes its core from the starting model, which would otherwise forget cores."""
    if (
        truth.convention().regions != ("WT",)
        or "t1ce" not in scan.sequences
        or scan.primary == "t1ce"
    ):
        return truth
    result = run(scan, start)
    if not result.convention.has_tissues or result.labels.shape != truth.labels.shape:
        return truth
    core, enhancing = (result.convention.mask(result.labels, each) for each in ("TC", "ET"))
    labels = BRATS2023.encode(
        {"WT": truth.convention().mask(truth.labels), "TC": core, "ET": enhancing}
    )
    return replace(truth, labels=labels, candidates=(BRATS2023,))


def _mean_dice(cases: Sequence[Loader], recipe: Recipe, stage: str) -> dict[str, float]:
    scores: dict[str, list[float]] = {}
    for number, load in enumerate(cases):
        report(stage, number / len(cases))
        scan, truth = load()
        with quietly():
            result = run(scan, recipe)
        for region, dice in dice_by_region(LabelMap.of(result), truth).items():
            scores.setdefault(region, []).append(dice)
    return {region: fmean(each) for region, each in scores.items()}
