"""Train `auto`'s networks further on your own labelled cases, and write a model."""

import argparse
from contextlib import suppress
from pathlib import Path

import fuzzyseg
from fuzzyseg.cli import options


def _share_or_folder(text: str) -> float | Path:
    with suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    if Path(text).is_dir():
        return Path(text)
    raise argparse.ArgumentTypeError(f"'{text}' is neither a share, such as 0.2, nor a folder.")


def _count(text: str) -> int:
    return 0 if text == "0" else options.positive(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_root(parser)
    add("-o", "--output", type=Path, required=True, metavar="MODEL.onnx")
    add(
        "--start",
        default="shipped",
        metavar="MODEL",
        help="the model to start from: shipped (the default), a file, or none for random weights",
    )
    add(
        "--corrections",
        type=Path,
        metavar="FOLDER",
        help="a batch's output folder, whose corrected and accepted masks become the labels",
    )
    add(
        "--steps",
        type=options.positive,
        nargs="+",
        default=[600],
        metavar="N",
        help="training steps (600); several numbers are rounds, one after another",
    )
    add("--batch-size", type=options.positive, default=2, metavar="N", help="patches a step (2)")
    add(
        "--set-aside",
        type=_share_or_folder,
        default=0.2,
        metavar="SHARE|FOLDER",
        help="the patients to test on: a share of them (0.2), or those in a folder inside ROOT",
    )
    add(
        "--final-steps",
        type=_count,
        default=0,
        metavar="N",
        help="after the test, train this much more on all patients (0)",
    )
    add("--seed", type=_count, default=0, metavar="N", help="decides the split and the patches (0)")
    add("--terms", default="", metavar="TEXT", help="terms of use, recorded with --start none")
    add("--networks", nargs="+", default=[], metavar="NAME", help="train only these networks")
    add("--rate", type=float, metavar="SHARE", help="of the learning rate from scratch (0.3)")
    add("--force", action="store_true", help="replace a model that exists")
    options.add_convention(parser, "truth")
    options.add_register(parser)


def run(arguments: argparse.Namespace) -> int:
    from fuzzyseg.cli.progress import showing_progress

    names = ["start", "corrections", "steps", "batch_size", "set_aside", "final_steps", "seed"]
    names += ["terms", "networks", "rate", "force", "truth_convention", "register"]
    with showing_progress():
        stated = {name: getattr(arguments, name) for name in names}
        outcome = fuzzyseg.train(arguments.root, arguments.output, **stated)
    print(outcome.summary())
    if not outcome.is_worse:
        print(f"Use it with --set model={arguments.output}")
    return 0
