"""Cubes with made-up curves and honest noise, in which the paper's inequalities hold."""

import json
from itertools import count

import numpy as np
import xarray as xr
from scipy.special import digamma

from sltsweep.estimate.variables import Design, Status
from sltsweep.model.inputs import INPUTS
from sltsweep.model.problem import Model
from sltsweep.model.truth import DrawnTeacher
from sltsweep.plan import criteria
from sltsweep.theory.table import theory_table

DIMS = ("M", "N", "H", "n_train")
NS = (10, 11, 12, *(10.0**k for k in range(2, 13)))


def bounds_cube(
    M=(1, 2), N=(1,), H=(1, 2, 4, 32), activation="tanh", teacher=None, noise_sd=1.0, **keys
):
    coords = {"M": list(M), "N": list(N), "H": list(H)}
    grid = np.stack(np.meshgrid(*coords.values(), indexing="ij"), axis=-1)
    inputs = {"inputs": INPUTS[keys.get("inputs", "uniform")]}
    model = Model(activation, DrawnTeacher(teacher) if teacher else None, **keys | inputs)
    table = theory_table(model, grid.reshape(-1, 3))
    coords |= {
        "activation": ((), activation, {"long_name": "activation function"}),
        "teacher": f"drawn(units={teacher}, seed=0)" if teacher else "none",
        "teacher_units": teacher or 0,
        "noise_sd": ((), noise_sd, {"long_name": "standard deviation of the noise"}),
        **keys,
    }
    return xr.Dataset(
        {name: (DIMS[:3], values.reshape(grid.shape[:3])) for name, values in table.items()},
        coords,
        {"name": "synthetic", "config": json.dumps({"precision": 0.02}), "cpu_seconds": 12.5},
    )


def measured_cube(n=NS, seed=0, noise=0.01, dof=15, **grid):
    """Curves G = λ/(n + 3), whose F follows from eqs. 18–19, with t-distributed errors."""
    cube = bounds_cube(**grid).assign_coords(n_train=np.array(n, dtype=float))
    rng, n = np.random.default_rng(seed), cube.n_train
    regular = (cube.M * 0 + cube.N * cube.H / 2).transpose(*DIMS[:3])
    singular = cube.lambda_exact.fillna(cube.lambda_upper).fillna(regular / 3)

    def store(name, truth):
        cube[name] = truth * (1 + noise * rng.standard_t(dof, truth.shape))
        cube[f"{name}_se"] = noise * abs(truth)

    for i, coefficient in ((1, regular), (2, singular)):
        store(f"G{i}", coefficient / (n + 3))
        store(f"F{i}", coefficient * (digamma(n + 3) - digamma(3)))
        G = cube[f"G{i}"]
        cube[f"G{i}_r"], cube[f"G{i}_r_se"] = G.copy(), cube[f"G{i}_se"].copy()
        cube[f"G{i}_dof"] = cube[f"F{i}_dof"] = xr.full_like(G, dof)
        cube[f"G{i}_features"] = 2 * coefficient / cube.N * n / (n + 30)
        design = xr.full_like(G, Design.DRAWN, dtype="int8")
        cube[f"G{i}_design"] = design.where(n < 500, int(Design.QUADRATURE))
    store("G1_upper", regular / n)
    store("G1_spectral", regular / (n + 1))
    store("G1_lower", regular / (n + 9))
    store("lambda_measured", singular)
    cube["b_scale"] = (singular / regular * n**-0.25).transpose(*DIMS)
    cube["G2_rhat"] = xr.full_like(cube.G2, 1.004)
    return _all_ok(cube, "G1", "G2", "F1", "F2", "G1_r", "G2_r", "lambda_measured")


def _all_ok(cube, *names):
    return cube.assign(
        {f"{name}_status": xr.full_like(cube[name], Status.OK, dtype="int8") for name in names}
    )


def teacher_cube(**options):
    """A truth of two units, which hierarchical learning finds abruptly."""
    cube = measured_cube(teacher=2, **options)
    parts = {"G1_f": 0.3 / cube.H, "G2_f": 0.1 * (cube.H < 2)}
    for i in (1, 2):
        parts[f"G{i}_n"] = cube[f"G{i}"].sel(H=2, drop=True)
        parts[f"G{i}_r"] = (cube[f"G{i}"] - parts[f"G{i}_n"]).where(cube.H >= 2, 0)
    for name, part in parts.items():
        cube[name] = part.broadcast_like(cube.G1).transpose(*DIMS).copy()
        cube[f"{name}_se"] = 0.01 * abs(cube[name])
    cube["G1_transitions"] = xr.zeros_like(cube.lambda_measured)
    cube["G2_transitions"] = xr.ones_like(cube.lambda_measured)
    cube["G2_transition_n"] = 3200 * cube.G2_transitions
    return _all_ok(cube, *parts, "G1_transitions", "G2_transitions")


def kernel_cube(**options):
    """Both schemes near the kernel like n/H at small n, and keep their own curves at large n."""
    grid = {"H": (2, 32, 4096), "n": (30, 1e10), "a_scaling": "inverse_sqrt_width"}
    cube = measured_cube(**grid | options)
    n = cube.n_train
    cube["G_kernel"] = (np.log(n) ** 3 / n).broadcast_like(cube.G1).transpose(*DIMS).copy()
    cube["G_kernel_se"], cube["G_kernel_dof"] = 0.01 * cube.G_kernel, cube.G1_dof.copy()
    for i in (1, 2):
        cube[f"G{i}"] = cube[f"G{i}"].where(n > 1e3, cube.G_kernel / (1 + i * n / cube.H))
        cube[f"G{i}_se"] = 0.01 * cube[f"G{i}"]
    return _all_ok(cube, "G_kernel")


def criteria_cube():
    cube = measured_cube(M=(1,), N=(1,), H=(2,))
    for i, name in enumerate(criteria.VARIABLES):
        of = next((end for end in ("_se", "_status", "_dof") if name.endswith(end)), "")
        cube[name] = cube[f"G2{of}"] * (1 if of else cube.n_train * i / 50)
    return cube


def with_axes(make=measured_cube, *, axes, **options):
    """As a sweep writes it whose config lists these keys of the model."""
    seeds = count()

    def along(rest, **chosen):
        if not rest:
            return make(seed=next(seeds), **chosen, **options)
        parts = [along(rest[1:], **chosen, **{rest[0]: value}) for value in axes[rest[0]]]
        return xr.concat(parts, rest[0])

    cube = along(list(axes))
    return cube.assign_attrs(config=json.dumps(json.loads(cube.config) | axes))


def as_released(cube):
    """Without what the first release did not write."""
    kept = ("G1_status", "G2_status", "F2_status")
    newer = [name for name in cube if name.endswith("_status") and name not in kept]
    return cube.drop_vars([*newer, "lambda_upper"])


def leave_out(cube, **where):
    """Make the grid ragged."""
    for name, values in cube.data_vars.items():
        if set(where) <= set(values.dims):
            absent = {"status": Status.NOT_REQUESTED, "design": Design.NONE}
            values.loc[where] = absent.get(name.rpartition("_")[2], np.nan)
    return cube


def fail(cube, reason, **cell):
    """Make G2 fail at one cell."""
    for name in ("G2", "G2_r", "F2"):
        cube[name].loc[cell] = cube[f"{name}_se"].loc[cell] = np.nan
    cube.G2_status.loc[cell] = Status.FAILED
    cell["n"] = cell.pop("n_train")
    listed = json.loads(cube.attrs.get("problems", "[]"))
    cube.attrs["problems"] = json.dumps([*listed, {"variable": "G2", **cell, "reason": reason}])
    return cube
