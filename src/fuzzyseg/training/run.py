"""From labelled cases to a model file, and how that model does on patients it did not see."""

import glob
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import thread_count
from fuzzyseg.core.network.model import Model, read_model, shipped_model
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.words import counted
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.json_files import check_folder_writable
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import run
from fuzzyseg.pipeline.scoring import dice_by_region
from fuzzyseg.training.example import Example
from fuzzyseg.training.fit import Schedule, fit
from fuzzyseg.training.from_cases import example_of, phantom_examples
from fuzzyseg.training.lessons import FINE_TUNING, LESSONS, teachable
from fuzzyseg.training.model_files import graph_content, model_content, network_of, scans_seen_by
from fuzzyseg.training.networks import new_network
from fuzzyseg.training.rehearsal import needs_rehearsal
from fuzzyseg.training.samples import with_phantoms
from fuzzyseg.training.split import set_aside
from fuzzyseg.tuning.fitness import Loader

_CATCHING_UP = 2.0  # how much more often the cases that were set aside are drawn at the end


@dataclass(frozen=True)
class Plan:
    start: str | None  # the model to fine-tune, as `auto`'s setting names it; None is from scratch
    steps: tuple[int, ...]  # of each round; the learning rate rises and falls once in a round
    batch_size: int
    set_aside: float | frozenset[str]  # a share of the patients, or the names of cases
    final_steps: int  # on all cases, once those that were set aside have been scored
    seed: int
    terms: str = ""  # of use, for a model made from scratch; any other keeps those of its start
    networks: tuple[str, ...] = ()  # just these, each for all the steps; else all that can learn
    rate: float | None = None  # as a share of the learning rate from scratch
    force: bool = False  # whether a model that is already there may be replaced


@dataclass(frozen=True)
class Outcome:
    """Mean Dice by region on the cases that were set aside."""

    cases: int
    set_aside: tuple[str, ...]
    before: dict[str, float]  # empty from scratch
    after: dict[str, float]
    tested_model: Path | None  # the one that was scored, if training then went on with all cases
    unlabeled: tuple[str, ...] = ()  # the cases that were left out

    @property
    def is_worse(self) -> bool:
        """Whether it scored no better than the model that it started from."""
        return bool(self.before) and fmean(self.after.values()) <= fmean(self.before.values())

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
        if self.is_worse:
            lines.append("Training did not help on these patients, so keep the starting model.")
        if self.tested_model:
            lines.append(f"That model is {self.tested_model.name}. It then learned from all cases.")
        return "\n".join(lines)


def train(cases: Sequence[Loader], output: Path, plan: Plan) -> Outcome:
    """The same call after an interruption goes on from the checkpoints beside `output`."""
    start = Recipe.of(model=plan.start) if plan.start else None
    start_model = start.settings.load_model() if start else None  # type: ignore[attr-defined]
    tested = output.with_suffix(".tested.onnx") if plan.final_steps and plan.set_aside else output
    is_resumed = any(output.parent.glob(f"{glob.escape(output.name)}.*.checkpoint"))
    _check_output(output, start_model, plan.force)
    _check_output(tested, start_model, plan.force or is_resumed)
    torch.set_num_threads(thread_count())
    networks = _starting_networks(start_model, plan)
    source = start_model or shipped_model()  # of brain masks, and of networks that are not trained
    seen = scans_seen_by(source) if start or plan.networks else set()
    examples, names, checksums, aside = _read_examples(cases, plan, source, seen)
    testing = [cases[index] for index in aside]
    kept = [each for index, each in enumerate(examples) if index not in aside]
    taught = _networks_to_train(kept, plan)
    before = _mean_dice(testing, start, "Scoring the starting model") if start else {}

    phantoms = phantom_examples(source)
    terms = source.metadata.get("terms", "") if start or plan.networks else plan.terms
    origins = dict.fromkeys(taught, start_model and start_model.digest)
    checkpoints = []

    def train_round(chosen: list[Example], steps: int) -> None:
        pooled = with_phantoms(chosen, phantoms)
        for name in taught:
            suited = [each for each in pooled if name == "picture" or not each.is_picture]
            rehearses = bool(start) and needs_rehearsal(chosen)
            schedule = _schedule(name, steps, plan, origins[name], rehearses)
            origins[name] = schedule.fingerprint(suited)
            checkpoints.append(output.with_name(f"{output.name}.{origins[name]}.checkpoint"))
            fit(networks[name], suited, schedule, checkpoints[-1])

    def model_without(left_out: Sequence[int]) -> bytes:
        report("Writing the model", 1.0)
        graphs = {
            name: graph_content(name, networks[name])
            if name in taught
            else source.graph_content(name)
            for name in NETWORKS
        }
        own = {each for index, each in enumerate(checksums) if index not in left_out}
        return model_content(graphs, terms, seen | own)

    for steps in plan.steps:
        train_round(kept, steps)
    content = model_without(aside)
    after = _new_dice(testing, content)
    if tested != output:
        write_atomically(tested, content)
    if plan.final_steps:
        late = [replace(examples[index], weight=_CATCHING_UP) for index in aside]
        train_round(kept + late, plan.final_steps)
        content = model_without([])
    write_atomically(output, content)  # last, as a run that finds it there does not resume
    for file in checkpoints:
        file.unlink()
    listed = tuple(names[index] for index in aside)
    return Outcome(len(cases), listed, before, after, None if tested == output else tested)


def _starting_networks(start: Model | None, plan: Plan) -> dict[str, nn.Module]:
    if unknown := set(plan.networks) - set(NETWORKS):
        raise InputError(
            f"There is no network '{min(unknown)}'; choose from {', '.join(NETWORKS)}."
        )
    networks = {}
    for name in NETWORKS:
        torch.manual_seed(plan.seed)
        networks[name] = network_of(start, name) if start else new_network(name).requires_grad_()
    return networks


def _networks_to_train(examples: list[Example], plan: Plan) -> list[str]:
    """From scratch, the phantom teaches whatever the cases cannot."""
    possible = teachable(examples) if plan.start else list(LESSONS)
    if lacking := set(plan.networks) - set(possible):
        raise InputError(f"These cases have nothing to teach the {min(lacking)} network.")
    return list(plan.networks) or possible


def _schedule(name: str, steps: int, plan: Plan, start: str | None, rehearses: bool) -> Schedule:
    lesson = LESSONS[name]
    steps = steps if plan.networks else max(round(lesson.steps * steps), 1)
    rate = lesson.rate * (plan.rate or (FINE_TUNING if start else 1))
    samples = round(lesson.samples * plan.batch_size)
    return Schedule(name, steps, samples, rate, plan.seed, start, rehearses)


def _read_examples(
    cases: Sequence[Loader], plan: Plan, model: Model, seen: set[int]
) -> tuple[list[Example], list[str], list[int], list[int]]:
    """The examples, their names and checksums, and the indices of those that are set aside."""
    examples, names, checksums, identities = [], [], [], []
    for number, load in enumerate(cases):
        report("Reading the cases", number / len(cases))
        scan, truth = load()
        with quietly():
            examples.append(example_of(scan, truth, model))
        names.append(scan.case_id)
        identities.append(scan.identity)
        checksums.append(scan.checksum)
    known = [index for index, each in enumerate(checksums) if each in seen]
    aside = set_aside(names, identities, plan.set_aside, plan.seed, known)
    if not any(each.has_tumor for index, each in enumerate(examples) if index not in aside):
        raise InputError("None of the cases to train on has a tumour in its labels.")
    return examples, names, checksums, aside


def _check_output(output: Path, start: Model | None, force: bool) -> None:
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
        if not force:
            raise InputError(f"{output} holds a model; choose another name, or add --force.")


def _new_dice(cases: Sequence[Loader], model: bytes) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "new.onnx")).write_bytes(model)
        return _mean_dice(cases, Recipe.of(model=path), "Scoring the new model")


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
