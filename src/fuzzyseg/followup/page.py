"""One patient's self-contained page."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import fuzzyseg
from fuzzyseg.core.arrays import Array
from fuzzyseg.core.registration.placed import shift
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.figures import charts, pages
from fuzzyseg.figures.drawing import Cut, render, tissue_legend
from fuzzyseg.figures.thumbnails import jpeg
from fuzzyseg.followup.course import CHANGES, Course
from fuzzyseg.followup.slices import plane_of, shared_sequence
from fuzzyseg.pipeline.grid import Grid

_MOST_LESIONS = 4
_FIELD, _PIXEL, _SIDE = 260.0, 0.8, 360  # mm, mm and pixels


def page(course: Course, changes: list[Array], pictures: bool) -> str:
    """`changes` has each visit's map of change."""
    rows = course.visit_rows()
    days = [row["day"] for row in rows]
    volumes = {REGIONS[r].title: [size[r] for size in course.sizes] for r in course.regions}
    chart = volumes and charts.over_time(volumes, None if None in days else days)
    tissues = {each for visit in course.visits for each in tissue_legend(visit.convention).values()}
    present = {value for each in changes for value in CHANGES if (each == value).any()}
    return pages.rendered(
        "fuzzyseg.followup",
        "page.html.jinja",
        patient=course.patient,
        visits=rows,
        lesions=sorted(course.lesion_rows(), key=lambda row: row["lesion"]),
        regions=[name for name in REGIONS if any(name in each for each in course.sizes)],
        compared=course.regions,
        judged_on=course.judged_on and REGIONS[course.judged_on].title.lower(),
        notes=course.notes,
        chart=chart and pages.data_uri(chart),
        strips=list(_strips(course, changes)) if pictures else [],
        tissue_key=sorted(tissues),
        change_key=[CHANGES[value] for value in sorted(present)],
        version=fuzzyseg.__version__,
    )


def _strips(course: Course, changes: list[Array]) -> Iterator[dict[str, Any]]:
    """For each of the lesions that matter most, the axial plane through it at every visit."""
    sightings = [each for own in course.lesions for each in own if each.lesion]
    sightings.sort(
        key=lambda each: each.lesion.volumes[course.judged_on or ""] if each.lesion else 0
    )
    largest = {each.number: each for each in sightings}
    is_new = {each.number for each in sightings if each.state == "new"}
    ranked = sorted(
        largest.values(), key=lambda e: (e.number > 1, e.number not in is_new, e.number)
    )
    first = course.visits[0]
    middle = (first.to_first @ [*(np.array(first.scan.grid.shape) - 1) / 2, 1])[:3]
    places = {f"Lesion {each.number}": each.position for each in ranked[:_MOST_LESIONS]}
    names = shared_sequence(course.visits, "flair" if course.judged_on == "WT" else "t1ce")
    for title, position in (places or {"The middle of the head": middle}).items():
        side = round(_FIELD / _PIXEL)
        axes = first.to_first[:3, :3] / np.linalg.norm(first.to_first[:3, :3], axis=0) * _PIXEL
        plane, shape = np.eye(4), (1, side, side)
        plane[:3] = np.c_[axes, middle]
        plane = plane @ shift(
            np.array([np.linalg.solve(axes, position - middle)[0], -side / 2, -side / 2])
        )
        cut, cells = None, []
        for visit, name, change in zip(course.visits, names, changes, strict=True):
            image = plane_of(visit, visit.scan.sequences[name], plane, shape)
            cut = cut or Cut(Grid((side, side)), 0, 0).framing(image)
            fills = [(visit.labels.labels, tissue_legend(visit.convention)), (change, CHANGES)]
            drawn = (
                render(cut, image, _SIDE, (plane_of(visit, labels, plane, shape, True), legend))
                for labels, legend in fills
            )
            plain = render(cut, image, _SIDE)
            uris = [pages.data_uri(jpeg(each), "jpeg") for each in (plain, *drawn)]
            cells.append({"visit": visit.name, "sequence": SEQUENCE_TITLES[name], "pictures": uris})
        yield {"title": title, "cells": cells}
