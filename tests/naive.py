"""Slow, obvious versions of the kernels, written straight from the equations.

Samples `x` are (n, channels) and centres `v` are (clusters, channels).
"""

import numpy as np
from scipy import ndimage


def fuzzy_metric(x, v, name, s):
    gap = np.linalg.norm(x[:, None] - v[None], axis=2)
    if name == "fcm-m1":
        return np.exp(-gap / s.t)
    if name == "fcm-m2":
        return s.a1 * s.t**s.a3 / (s.a1 * s.t**s.a3 + s.a2 * gap)
    low, high = np.minimum(x[:, None], v[None]), np.maximum(x[:, None], v[None])
    return (((low**s.a1 + s.t) / (high**s.a1 + s.t)) ** s.a2).prod(axis=2)


def negation(nearness, s):
    if s.negation == "sugeno":
        return (1 - nearness) / (1 + s.lam * nearness)
    return (1 - nearness**s.w) ** (1 / s.w)


def gaussian_kernel(x, v, s):
    sigma = s.sigma * np.sqrt(x.var(axis=0).sum())
    return np.exp(-((x[:, None] - v[None]) ** 2).sum(axis=2) / (2 * sigma**2))


def distances(x, v, name, s):
    if name.startswith("fcm-m"):
        return negation(fuzzy_metric(x, v, name, s), s)
    if name == "kifcm":
        return np.sqrt(1 - gaussian_kernel(x, v, s))
    return np.linalg.norm(x[:, None] - v[None], axis=2)


def memberships(x, v, name, s):
    d = distances(x, v, name, s)
    if name == "kmeans":
        return np.eye(len(v))[d.argmin(axis=1)]
    u = np.zeros_like(d)
    for i, row in enumerate(d):
        if row.min() == 0:
            u[i] = (row == 0) / (row == 0).sum()
        else:
            u[i] = [1 / ((own / row) ** (2 / (s.m - 1))).sum() for own in row]
    return u


def cluster(x, v, name, s, steps):
    for _ in range(steps):
        pull = memberships(x, v, name, s)
        if name == "kifcm":
            pull = (1 - (1 - pull**s.alpha) ** (1 / s.alpha)) ** s.m * gaussian_kernel(x, v, s)
        elif name != "kmeans":
            pull = pull**s.m
        v = pull.T @ x / pull.sum(axis=0)[:, None]
    return v[v[:, 0].argsort()]


def objective(x, v, s):
    return (memberships(x, v, "fcm", s) ** s.m * distances(x, v, "fcm", s) ** 2).sum()


def ball(radius, spacing):
    axes = [np.arange(-int(radius / step), int(radius / step) + 1) * step for step in spacing]
    return sum(axis**2 for axis in np.meshgrid(*axes, indexing="ij")) <= radius**2 + 1e-9


def lesion_zones(truth):
    return ndimage.binary_dilation(truth, ndimage.generate_binary_structure(3, 2), iterations=3)
