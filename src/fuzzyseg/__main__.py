import sys

if __name__ == "__main__":
    # `python -m` puts the user's folder first, where one named `dl` would be taken for a module.
    if not sys.flags.safe_path:
        del sys.path[0]
    from fuzzyseg.cli import run_as_program

    sys.exit(run_as_program())
