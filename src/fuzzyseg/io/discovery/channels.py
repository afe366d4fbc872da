"""The Decathlon's stacks and nnU-Net's numbered channels, which a dataset.json explains."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fuzzyseg.core.conventions import MSD
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.io import challenges, datasets, formats, names
from fuzzyseg.io.candidates import Candidate
from fuzzyseg.io.datasets import Dataset
from fuzzyseg.io.discovery.item import Item, of_case
from fuzzyseg.io.discovery.layouts import Tree, is_label_folder
from fuzzyseg.io.images import open_image
from fuzzyseg.pipeline.source import Source

CHANNEL = re.compile(r"(.+)_(\d{4})")
_MOST_CHANNELS = 10
_UNEXPLAINED = "{} is a numbered channel, and no dataset.json says which sequence it is."


def folder_of_channels(folder: Path, tree: Tree) -> dict[Path, list[Item]]:
    """The items of those files in a folder that are channels, or stacks of them."""
    # A picture is a channel only in nnU-Net's own folders, since many are merely numbered.
    volumes = [f for f in tree.files[folder] if formats.is_volume(f) or _is_numbered_in_split(f)]
    if not volumes or is_label_folder(folder):
        return {}
    try:
        dataset = datasets.dataset_of(volumes[0])
    except InputError as error:
        return {file: [_faulty(file, file.parent.name, str(error))] for file in volumes}
    numbered = {file: found for file in volumes if (found := CHANNEL.fullmatch(formats.stem(file)))}
    if not _are_channels(list(numbered.values()), dataset, folder, tree):
        numbered = {}
    items = {file: [_channel(file, found, dataset, tree)] for file, found in numbered.items()}
    for file in volumes:
        if file not in items and names.parse(formats.stem(file)).content is None:
            items[file] = list(_stack(file, dataset))
    return {file: own for file, own in items.items() if own}


def _is_numbered_in_split(file: Path) -> bool:
    return datasets.is_split(file.parent) and bool(CHANNEL.fullmatch(formats.stem(file)))


def _are_channels(
    found: Sequence[re.Match[str]], dataset: Dataset | None, folder: Path, tree: Tree
) -> bool:
    """case_0001 can also be the second patient of a data set with one channel."""
    labels = {stem for each in tree.labels_for(folder) for stem in tree.stems[each]}
    if not found or any(each[0] in labels for each in found):
        return False
    numbers = {int(each[2]) for each in found}
    if dataset and dataset.channel_count:
        return max(numbers) < dataset.channel_count or any(each[1] in labels for each in found)
    return 0 in numbers and max(numbers) < _MOST_CHANNELS


def _channel(file: Path, found: re.Match[str], dataset: Dataset | None, tree: Tree) -> Item:
    case, number = found[1], int(found[2])
    if not (dataset and dataset.channel_count):
        return _faulty(file, case, _UNEXPLAINED.format(file.name))
    content = dataset.channels.get(number, UNKNOWN_SEQUENCE if dataset.channel_count == 1 else None)
    why = f"channel {number} in dataset.json" if content else "dataset.json gives another sequence."
    item = _item(Candidate(Source(file), content, why), case, "nnU-Net", dataset)
    for index, name in dataset.channels.items():
        if f"{case}_{index:04}" not in tree.stems[file.parent]:
            fault = f"{case}_{index:04}, the {SEQUENCE_TITLES[name]} in dataset.json, is missing."
            return replace(item, fault=fault)
    return item


def _stack(file: Path, dataset: Dataset | None) -> Iterator[Item]:
    stem, is_listed = formats.stem(file), bool(dataset and dataset.channels)
    known = challenges.known_case(stem)
    is_decathlon = datasets.is_split(file.parent) or (known and MSD in known.collection.conventions)
    if not (is_listed or (is_decathlon and not dataset)):
        return
    try:
        volume = open_image(Source(file))
    except InputError:  # reading the case will say why
        return
    channels = dataset.channels if dataset else datasets.MSD_CHANNELS
    if volume.mark or volume.count != (dataset.channel_count if dataset else len(channels)):
        return
    why = "dataset.json" if dataset else "the Decathlon's order"
    for index, content in channels.items():
        source = Source(file, str(index) if volume.count > 1 else "")
        item = _item(Candidate(source, content, why), stem, "Decathlon", dataset)
        yield replace(item, convention=item.convention or (MSD if volume.count > 1 else None))


def _item(candidate: Candidate, case: str, layout: str, dataset: Dataset | None) -> Item:
    known = challenges.known_case(case)
    facts = {"patient": known.patient, "visit": known.visit} if known and known.case == case else {}
    item = of_case(candidate, candidate.source.path.parent, case, layout, **facts)
    return replace(item, convention=dataset.convention if dataset else None)


def _faulty(file: Path, case: str, fault: str) -> Item:
    candidate = Candidate(Source(file), UNKNOWN_SEQUENCE, "unexplained")
    return of_case(candidate, file.parent, case, "nnU-Net", fault=fault)
