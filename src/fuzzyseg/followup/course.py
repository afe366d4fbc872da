"""The course of one patient's tumour: volumes, lesions and the response at each visit."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyseg.core import colors
from fuzzyseg.core.arrays import Array
from fuzzyseg.core.evaluation.diameters import MEASURABLE, Diameters
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.followup.lesions import GAP, LEAST_CHANGE, Tracked, followed_foci, tracked
from fuzzyseg.followup.response import BY_PRODUCTS, BY_VOLUME, response
from fuzzyseg.followup.visit import OWN_SOURCES, Visit
from fuzzyseg.pipeline.lesions import Lesions, measure_lesions
from fuzzyseg.pipeline.result import region_sizes

CHANGES = {
    1: ("tumour at both visits", colors.GREY),
    2: ("new tumour", colors.ORANGE),
    3: ("tumour that has gone", colors.SKY),
    4: ("new enhancement", colors.RED),
    5: ("enhancement that has gone", colors.BLUE),
}
"""The labels of a map of change."""
_VANISHED = 0.05  # mL
_MONTH = 30.44  # days
_MOSTLY_SEEN = 0.95
_BY_HAND = "The diameters were set by hand."

Row = dict[str, Any]


class Course:
    """`regions` are those that every visit has, and the only ones that are compared."""

    def __init__(self, patient: str, visits: Sequence[Visit]) -> None:
        self.patient, self.visits = patient, list(visits)
        self.regions = tuple(r for r in REGIONS if all(r in v.regions for v in visits))
        self.sizes = [
            region_sizes(own.labels, own.convention(), own.grid)
            for own in (each.limited_to(each.regions) for each in visits)
        ]
        self._labels = [each.limited_to(self.regions or each.regions) for each in visits]
        self.measured: list[Lesions] = in_parallel(
            lambda at: measure_lesions(self._labels[at], visits[at].atlas, GAP), range(len(visits))
        )
        # Sums of products that the user has measured, by visit, in place of ours.
        self.products: Mapping[int, float] = {}

    def __repr__(self) -> str:
        responses = ", ".join(str(row["response"]) for row in self.visit_rows())
        return f"<Course of {self.patient}: {responses}>"

    @cached_property
    def judged_on(self) -> str | None:
        """The enhancing tumour, or the widest region if that hardly enhances at the first visit."""
        if "ET" in self.regions and self.sizes[0]["ET"] >= LEAST_CHANGE:
            return "ET"
        return next(iter(self.regions), None)

    @cached_property
    def lesions(self) -> list[list[Tracked]]:
        if not self.regions:
            return [[] for _ in self.visits]
        return tracked(self.visits, self.measured)

    @cached_property
    def targets(self) -> list[list[Diameters]]:
        """Each visit's foci that are summed. One that was measurable stays, however it shrinks."""
        large = [[f for e in own for f in e.foci if f.is_measurable] for own in self.measured]
        return followed_foci(self.visits, self.measured, large)

    @cached_property
    def _later_foci(self) -> list[list[Diameters]]:
        """Each visit's foci that arose inside an old lesion, then or at an earlier visit."""
        new = [[focus for each in own for focus in each.new_foci] for own in self.lesions]
        return followed_foci(self.visits, self.measured, new)

    @property
    def notes(self) -> list[str]:
        if all(each.regions == self.regions for each in self.visits):
            return []
        if not self.regions:
            return ["The visits' sequences show no region in common, so nothing was compared."]
        return [f"Only {' and '.join(self.regions)} is known at every visit, and was compared."]

    def visit_rows(self) -> list[Row]:
        return [self._row(at) for at in range(len(self.visits))]

    def lesion_rows(self) -> list[Row]:
        rows = []
        for at, lesions in enumerate(self.lesions):
            for each in lesions:
                row = {
                    "patient": self.patient,
                    "visit": self.visits[at].name,
                    "lesion": each.number,
                }
                own = (
                    each.lesion.row()
                    if each.lesion
                    else {f"{r}_ml": 0.0 for r in self.regions if each.state == "gone"}
                )
                before = {
                    f"{r}_ml_before": sum(e.volumes[r] for e in each.before)
                    for r in self.regions
                    if at
                }
                rows.append(
                    row | {"state": each.state, "new_foci": len(each.new_foci)} | own | before
                )
        return rows

    def change_map(self, at: int) -> Array:
        """`CHANGES` since the visit before, on this visit's own voxels."""
        return self.change_maps[at]

    @cached_property
    def change_maps(self) -> list[Array]:
        return in_parallel(self._changes_at, range(len(self.visits)))

    def _changes_at(self, at: int) -> Array:
        visit, now, then = self.visits[at], self._labels[at], self._labels[at - 1]
        change = np.zeros(now.labels.shape, np.uint8)
        if not (at and self.regions):
            return change
        before = visit.brought_from(self.visits[at - 1], then.labels)
        box = bounding_box((before != 0) | (now.labels != 0))
        old, new = then.convention().masks(before[box]), now.convention().masks(now.labels[box])
        was, is_now = old[self.regions[0]], new[self.regions[0]]
        change[box] = np.select([was & is_now, is_now, was], [1, 2, 3])
        if "ET" in self.regions:
            change[box][new["ET"] & ~old["ET"]] = 4
            change[box][old["ET"] & ~new["ET"]] = 5
        return change

    def _row(self, at: int) -> Row:
        visit, lesions, alignment = self.visits[at], self.lesions[at], self.visits[at].alignment
        products = [
            self.products.get(n, sum(each.product for each in own))
            for n, own in enumerate(self.targets[: at + 1])
        ]
        new = sum((each.state == "new") + len(each.new_foci) for each in lesions)
        return {
            "patient": self.patient,
            "visit": visit.name,
            "day": None if visit.day is None else round(visit.day, 1),
            **{f"{name}_ml": self.sizes[at].get(name) for name in REGIONS},
            "new_lesions": new,
            **self._verdicts(at, products),
            "sum_of_products_mm2": products[-1],
            "lesions": sum(bool(each.lesion) for each in lesions),
            "midline_shift_mm": self.measured[at].midline_shift,
            "labels": visit.source,
            "registration": alignment and alignment.describe(),
            "registration_offset_mm": alignment and alignment.offset and round(alignment.offset, 2),
            "flags": " ".join([*visit.flags, *self._coverage_flags(at), *self._method_flags(at)]),
            "notes": " ".join([*self.notes, *visit.notes, *[_BY_HAND] * (at in self.products)]),
        }

    def _verdicts(self, at: int, products: list[float]) -> Row:
        row: Row = dict.fromkeys(["response", "response_by_diameters", "judged_on"])
        row |= dict.fromkeys(["change_from_baseline", "change_from_nadir", "ml_per_month"])
        if (region := self.judged_on) is None:
            return row | {"response": None if at else "baseline"}
        sizes = [each[region] for each in self.sizes[: at + 1]]
        # A lesion that came after the first visit means progression for as long as it lasts.
        came = {
            each.number for own in self.lesions[: at + 1] for each in own if each.state == "new"
        }
        has_new = any(each.number in came and each.is_large for each in self.lesions[at])
        has_new |= any(each.longest >= MEASURABLE for each in self._later_foci[at])
        if region != "ET" and "ET" in self.regions and products[-1]:  # it has begun to enhance
            enhancing = [each["ET"] for each in self.sizes[: at + 1]]
            has_new |= response(enhancing, BY_VOLUME, False, False) == "progression"
        has_vanished = sizes[-1] < _VANISHED <= sizes[0]
        row |= {"judged_on": region, "response": response(sizes, BY_VOLUME, has_new, has_vanished)}
        if products[0]:
            row["response_by_diameters"] = response(products, BY_PRODUCTS, has_new, has_vanished)
        for name, size in (("baseline", sizes[0]), ("nadir", min(sizes[:-1], default=0))):
            row[f"change_from_{name}"] = sizes[-1] / size - 1 if at and size else None
        days = (self.visits[at].day or 0) - (self.visits[at - 1].day or 0)
        row["ml_per_month"] = (sizes[-1] - sizes[-2]) * _MONTH / days if at and days >= 1 else None
        return row

    def _method_flags(self, at: int) -> list[str]:
        methods = {each.source for each in self.visits[: at + 1]} - set(OWN_SOURCES)
        return ["The visits were segmented by different methods."] * (len(methods) > 1)

    def _coverage_flags(self, at: int) -> list[str]:
        for own, other in ((at, at - 1), (at - 1, at)) if at else ():
            voxels = [each.voxels for each in self.measured[own]]
            if (
                voxels
                and self.visits[other].seen_share(self.visits[own], np.vstack(voxels))
                < _MOSTLY_SEEN
            ):
                return ["This scan or the one before leaves out part of the tumour."]
        return []
