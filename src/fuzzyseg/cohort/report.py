"""One self-contained HTML page about a batch."""

import json
import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import jinja2

from fuzzyseg.cohort import figures
from fuzzyseg.cohort.folder import Record
from fuzzyseg.cohort.summary import ByCase, collect, estimate, paired_tests
from fuzzyseg.cohort.worker import Job
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import CaseFiles
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.pipeline.labels import conventions_for

_COLUMNS = {  # title and decimals
    "dice": ("Dice", 3),
    "lesion_dice": ("Lesion-wise Dice", 3),
    "hd95": ("HD95", 1),
    "sensitivity": ("Sensitivity", 3),
    "precision": ("Precision", 3),
    "seconds": ("Seconds", 2),
}
_PACKAGES = ("fuzzyseg", "numpy", "numba", "scipy", "scikit-image", "nibabel", "dask")


def write_report(
    job: Job, cases: Sequence[CaseFiles], records: list[Record], failures: dict[str, list[str]]
) -> None:
    rows = [row for record in records for row in record.rows]
    tables = {score: collect(rows, score) for score in _COLUMNS}
    dice = tables["dice"]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fuzzyseg.cohort", "."), autoescape=True
    )
    page = templates.get_template("report.html.jinja").render(
        cases=len(cases),
        scored=len({row["case"] for row in rows if "dice" in row}),
        columns=_COLUMNS.values(),
        summary=list(_summary(rows, tables)),
        plots={region: figures.box_plot(region, methods) for region, methods in dice.items()},
        tests=[test for region, methods in dice.items() for test in paired_tests(region, methods)],
        overlays=list(_overlays(job, cases, dice.get("WT", {}))),
        colors=(figures.TRUTH_COLOR, figures.PREDICTION_COLOR),
        failures=failures,
        flagged=[record for record in records if record.flags],
        plans={name: json.dumps(plan, indent=2) for name, plan in job.plans.items()},
        versions={
            "Python": platform.python_version(),
            **{name: version(name) for name in _PACKAGES},
        },
    )
    write_atomically(job.folder.report, page.encode(errors="replace"))


def _summary(
    rows: list[dict[str, Any]], tables: dict[str, dict[str, dict[str, ByCase]]]
) -> Iterator[dict[str, Any]]:
    pairs = dict.fromkeys((row["region"], row["method"]) for row in rows)
    for region, method in sorted(pairs, key=lambda pair: ("WT", "TC", "ET").index(pair[0])):
        values = [list(table.get(region, {}).get(method, {}).values()) for table in tables.values()]
        cells = [estimate(each) if each else None for each in values]
        yield {"region": region, "method": method, "scored": len(values[0]), "cells": cells}


def _overlays(
    job: Job, cases: Sequence[CaseFiles], dice: dict[str, ByCase]
) -> Iterator[dict[str, Any]]:
    by_id = {case.case_id: case for case in cases}
    entries = {entry.name: entry for entry in job.entries if entry.predictions}
    for method, scores in dice.items():
        ranked = sorted(scores, key=scores.__getitem__)
        for rank, case_id in (("worst", ranked[0]), ("median", ranked[len(ranked) // 2])):
            checkpoint()
            case, options = by_id[case_id], job.options
            path = (
                entries[method].prediction(case_id)
                if method in entries
                else job.folder.mask(method, case)
            )
            try:
                scan, prediction = read_scan(case, resample=options.resample), read_labels(path)
                truth = read_truth(case, scan)
                assert truth is not None
                truth = truth.following(options.truth_convention)
                stated = options.prediction_convention if method in entries else None
                predicted, true = conventions_for(prediction.following(stated), truth)
            except InputError:  # an earlier command's predictions, or its options, are not at hand
                continue
            picture = figures.overlay(
                scan, predicted.mask(prediction.labels), true.mask(truth.labels)
            )
            yield {
                "method": method,
                "rank": rank,
                "case": case_id,
                "dice": scores[case_id],
                "picture": picture,
            }
