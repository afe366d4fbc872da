"""Deciding which of a folder's images are one case."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fuzzyseg.core.sequences import UNKNOWN_SEQUENCE
from fuzzyseg.io import challenges, formats, names
from fuzzyseg.io.candidates import OWN_RESULT, Candidate, Case, without_own_results
from fuzzyseg.io.discovery.item import Item, named
from fuzzyseg.io.images import mark_of
from fuzzyseg.io.names import TRUTH

Group = list[Item]
_FEW_CASES = 50  # opening the header of more single files would make a listing slow
_LAST_SERIES = 99  # except on Philips scanners, which count 101, 201 and so on


def cases_in(place: Path, items: list[Item]) -> tuple[list[Case], list[Candidate]]:
    """The cases, and the images that belong to none."""
    items = _without_what_is_no_scan(_trusting_shared_beginnings(items))
    groups = list(_scans_by_case([each for each in items if _is_scan(each)]))
    if len(groups) > 1:
        groups, own_results = _without_lone_results(groups)
        items += own_results
    index, spare = _Index(place, groups), []
    for item in items:
        if not _is_scan(item):
            owners = index.owners_of(item)
            for group in owners:
                group.append(item)
            if not owners and item.candidate.content:
                spare.append(
                    _dropped(item, "It is labels, but its name fits no one case.").candidate
                )
            elif not owners:
                spare.append(item.candidate)
    if len(groups) == 1:  # the user may know better, and choose one of these
        return [_case(place, groups[0], spare)], []
    return [_case(place, group, []) for group in groups], spare


def _without_lone_results(groups: list[Group]) -> tuple[list[Group], list[Item]]:
    """A result saved as x_flair_fcm.nii.gz would otherwise be a patient with one sequence."""
    if max(map(len, groups)) == 1 and len(groups) > _FEW_CASES:
        return groups, []
    marked = [g for g in groups if len(g) == 1 and mark_of(g[0].candidate.source.path)]
    kept = [group for group in groups if not any(group is each for each in marked)]
    return kept, [_dropped(group[0], OWN_RESULT) for group in marked]


def _is_scan(item: Item) -> bool:
    return item.candidate.content not in (None, TRUTH)


def _dropped(item: Item, why: str) -> Item:
    return replace(item, candidate=replace(item.candidate, content=None, why=why))


def _trusting_shared_beginnings(items: list[Item]) -> list[Item]:
    """In t1_study_flair beside t1_study_t2, the first word is part of the case's name."""
    counts = Counter(each.case for each in items if _is_scan(each))
    trusted = []
    for item in items:
        if item.candidate.doubt == names.TWO_CONTENTS and counts[item.case] > 1:
            last = names.parse(formats.stem(item.candidate.source.path).replace(item.case, "", 1))
            candidate = replace(item.candidate, content=last.content, doubt=last.doubt)
            item = replace(item, candidate=candidate)
        elif item.candidate.content is None and counts[item.case] and not item.is_certain:
            path = item.candidate.source.path
            if (name := names.parse_as_of(item.case, formats.stem(path))).content == TRUTH:
                item = named(path, name, item.place)
        trusted.append(item)
    return trusted


def _without_what_is_no_scan(items: list[Item]) -> list[Item]:
    scans = [each for each in items if _is_scan(each)]
    volumes = [each for each in scans if not formats.is_picture(each.candidate.source.path)]
    has_sequences = any(each.candidate.content != UNKNOWN_SEQUENCE for each in volumes)
    kept = []
    for item in items:
        path, is_unnamed = item.candidate.source.path, item.candidate.content == UNKNOWN_SEQUENCE
        if volumes and _is_scan(item) and formats.is_picture(path):
            item = _dropped(item, "It is a picture beside volumes.")
        elif is_unnamed and has_sequences and not item.is_certain:
            item = _dropped(item, "Its name gives no sequence, and the others' do.")
        elif is_unnamed and len(items) > 1 and mark_of(path):
            item = _dropped(item, OWN_RESULT)
        kept.append(item)
    return kept


def _scans_by_case(scans: list[Item]) -> Iterator[Group]:
    by_owner: dict[tuple[str, ...], Group] = defaultdict(list)
    certain = {names.words_of(each.case): each.owner for each in scans if each.is_certain}
    for item in scans:
        if item.candidate.content == UNKNOWN_SEQUENCE and not item.is_certain:
            yield [item]
        else:
            by_owner[certain.get(item.owner, item.owner)].append(item)
    if len(by_owner) == 2 and () in by_owner:  # p1_flair beside a plain t1
        plain = by_owner.pop(())
        (only,) = by_owner.values()
        if any(each.numbers and not each.from_scanner for each in plain):
            by_owner[()] = plain
        else:
            only += plain
    for group in by_owner.values():
        yield from [group] if _is_one_session(group) else _by_number(group)


def _is_one_session(group: Group) -> bool:
    """Whether the bare numbers in the names count a scanner's series, rather than patients."""
    numbered = [each for each in group if each.numbers]
    if len({each.numbers for each in group}) == 1 or any(each.is_certain for each in group):
        return True
    if len({each.numbers for each in numbered}) < len(numbered):
        return False  # two series never share a number
    contents = Counter(each.candidate.content for each in numbered)
    if len(numbered) < len(group) or (len(contents) > 1 and all(e.from_scanner for e in group)):
        return True
    numbers = [number for each in numbered for number in each.numbers]
    return max(contents.values()) == 1 and (
        any(each.from_scanner for each in group) or all(map(_could_be_series, numbers))
    )


def _could_be_series(number: str) -> bool:
    """The first series is a localiser, and a padded number is more often a patient's."""
    value = int(number)
    return not number.startswith("0") and value > 1 and (value <= _LAST_SERIES or value % 100 == 1)


def _by_number(group: Group) -> list[Group]:
    split: dict[tuple[str, ...], Group] = defaultdict(list)
    for item in group:
        split[item.numbers].append(item)
    return list(split.values())


class _Index:
    """Finds the case that a file of labels names, without comparing it with every one."""

    def __init__(self, place: Path, groups: list[Group]) -> None:
        self._place, self._groups = place, groups
        self._by_words: dict[tuple[str, ...], dict[int, Group]] = defaultdict(dict)
        for group in groups:
            for item in group:
                for words in (names.words_of(item.case), (*item.owner, *item.numbers)):
                    self._by_words[words][id(group)] = group

    def owners_of(self, item: Item) -> list[Group]:
        """Several only where pictures of one name differ in their suffix."""
        named = self._by_words.get(names.words_of(item.case), {}) if item.case else {}
        if len(named) == 1 or (named and formats.is_picture(item.candidate.source.path)):
            return list(named.values())
        words = (*item.owner, *item.numbers)
        if len(named := self._by_words.get(words, {})) == 1 and words:
            return list(named.values())
        if len(self._groups) != 1 or (item.is_certain and self._groups[0][0].is_certain):
            return []
        scans = [each for each in self._groups[0] if _is_scan(each)]
        own = {word for each in scans for word in (*each.owner, *names.words_of(each.case))}
        words = names.words_of(item.case) if item.is_certain else words
        if words and any(map(names.is_visit, own - set(words))):
            return []
        # With scans called just flair and t1, their folder's name is the only one there is.
        is_anonymous = not any(each.owner for each in scans)
        folder = names.words_of(self._place.name) if is_anonymous else ()
        return self._groups if set(words) <= {*own, *folder} else []


def _case(place: Path, group: Group, spare: list[Candidate]) -> Case:
    scans = [each for each in group if _is_scan(each)]
    first = next((each for each in scans if each.is_certain), scans[0])
    texts = {each.case for each in scans}
    name = first.case if first.is_certain or len(texts) == 1 else ""
    known = challenges.known_case(place.name)
    return Case(
        name or place.name,
        (*without_own_results([each.candidate for each in group]), *spare),
        first.patient,
        first.visit,
        next((each.layout for each in (first, *group) if each.layout), "names"),
        first.convention or (known.collection.conventions[0] if known else None),
        fault=next((each.fault for each in group if each.fault), None),
    )
