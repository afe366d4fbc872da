"""Between probabilities and log odds. SciPy has both, but takes long to import."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array

ABSENT = np.float32(-8)  # log odds where a network did not look


def expit(odds: Array) -> Array:
    return (1 + np.tanh(odds / 2)) / 2


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability)) if probability < 1 else math.inf
