"""A data set from the model."""

from typing import Any

import numpy as np
import xarray as xr

from sltsweep.given import arguments, labelled
from sltsweep.sweep.cube.draws import numbered, weights


def draw_data(M: int, N: int, n: int, seed: int = 0, **model: Any) -> xr.Dataset:
    """`x` (n × M), `y` (n × N), the truth `f0` at x, and the weights of any teacher.

    `model` takes the config's keys of the model, such as `teacher`, `noise_sd` or `inputs`.
    """
    M, N = arguments.whole("M", M, 1, 10**6), arguments.whole("N", N, 1, 10**6)
    problem = arguments.problem_of(M, N, 1, model)
    n = arguments.whole("n", n, 1, arguments.SIZE_LIMIT // (M + N + problem.teacher_units))
    rng, noise_sd = (
        np.random.default_rng(arguments.whole("seed", seed, 0, 10**18)),
        problem.model.noise_sd,
    )
    x = problem.model.inputs.draw(M, n, rng)
    f0 = noise_sd * problem.truth(x).T
    y, teacher = f0 + noise_sd * rng.standard_normal((n, N)), {}
    if problem.teacher:
        a, (b, *inner), bias = problem.teacher
        teacher = {"a": a, "b": b} | ({"inner": np.array(inner)} if inner else {})
        teacher |= {"bias": bias} if problem.model.biased else {}
    outputs = {"y": (("sample", "output"), y), "f0": (("sample", "output"), f0)}
    data = numbered({"x": (("sample", "input"), x.T), **outputs, **weights(teacher)})
    return data.assign_attrs(labelled.described(problem.model))
