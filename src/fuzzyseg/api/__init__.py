"""The functions that `import fuzzyseg` offers."""
