"""The `fuzzyseg` command. Each command's module imports its work only when it runs."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from fuzzyseg.cli import (
    batch,
    cases,
    classify,
    export,
    figure,
    follow,
    measure,
    methods,
    score,
    segment,
    train,
    tune,
    view,
)
from fuzzyseg.core.errors import ConventionInDoubt, InputError, explain

_COMMANDS = (
    *(view, segment, score, measure, figure, follow),
    *(cases, batch, export, tune, train, classify, methods),
)


def run_as_program() -> int:
    """`main`, in a process that then ends."""
    try:
        return main()
    finally:
        gc.freeze()  # searching the libraries' objects for garbage at exit would take 0.4 s


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 bad input or a failed case, 2 usage, 130 interrupted."""
    if isinstance(sys.stdout, TextIOWrapper):  # a pipe's encoding may lack a letter of some name
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="fuzzyseg",
        description="Segment brain tumours in MRI. For research only.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        status = int(arguments.run(arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader has seen enough, as `head` has
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except ConventionInDoubt as error:
        flags = [f"--{name.replace('_', '-')}" for name in vars(arguments) if "convention" in name]
        print(f"fuzzyseg: {error}", *[f"Use {' or '.join(flags)}."] * bool(flags), file=sys.stderr)
        return 1
    except (InputError, OSError, MemoryError) as error:
        print(f"fuzzyseg: {explain(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fuzzyseg: Interrupted.", file=sys.stderr)
        return 130
