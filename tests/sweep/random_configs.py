"""Random and damaged config files, for test_config.py and benchmarks/fuzz_configs.py."""

import json
import math
import random
import warnings

import yaml
from sweep.support import ROOT

from sltsweep.model.activation import ACTIVATIONS
from sltsweep.plan.study import forecast, measure
from sltsweep.sweep.config.file import load_config
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.config.schema import parse_config
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute.batches import make_batches
from sltsweep.sweep.store.remaining import Piece

SHIPPED = [path.read_bytes() for path in sorted((ROOT / "config").glob("*.yaml"))]
ODD_VALUES = [
    *(0, -1, 0.5, -0.0, 1e-200, 1e-320, 1e200, 1.7e308, 10**18, 10**30, math.nan, math.inf),
    *(None, True, "", "none", "1e999999999", "1e-999999999", "0x10", "1,5", "é", "\0", "=A1", ".."),
    *([], [[]], [None], [1, [2]], {}, {"from": 1}, {"from": 0, "to": 1e18}, {"units": 1e5}),
    {"from": 1, "to": 1e18, "per_decade": 1000},
]
ODD_TEXT = [
    *(b"[", b"]", b"{", b"}", b":", b",", b"- ", b"\n", b"\t", b" ", b"#", b'"', b"'", b"? "),
    *(b"&a ", b"*a", b"<<: ", b"!!set ", b"!!binary ", b"!!int ", b"!!map ", b"!!omap ", b"!x "),
    *(b"---\n", b"|\n", b"\xff", b"\0", b"e9", b"e-9", b"000", b"-", b"=", b"~", b"[" * 2000),
]


def random_config(seed):
    """A file's name and bytes: a valid config, or one with odd values or damaged text."""
    rng = random.Random(seed)
    written, kind = _valid(rng), rng.choice(["valid", "values", "values", "text", "shipped"])
    for _ in range(rng.randint(1, 2) if kind == "values" else 0):
        holder, key = rng.choice(list(_places(written)))
        holder[key] = json.loads(json.dumps(rng.choice(ODD_VALUES)))
    if kind == "shipped":
        name, content = "s.yaml", rng.choice(SHIPPED)
    elif rng.random() < 0.3:
        name, content = "s.json", json.dumps(written).encode()
    else:
        name, content = "s.yaml", yaml.safe_dump(written, default_flow_style=None).encode()
    for _ in range(rng.randint(1, 3) if kind in ("text", "shipped") else 0):
        at = rng.randrange(len(content))
        content = content[:at] + rng.choice([b"", *ODD_TEXT]) + content[at + rng.randint(0, 3) :]
    return name, content


def try_config(name, content, folder):
    """False if it is refused in a few lines, and True if its first and last study can start."""
    (folder / name).write_bytes(content)
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            config = load_config(folder / name)
        except SweepError as refusal:
            assert len(str(refusal)) < 3000
            return False
        assert parse_config(json.loads(json.dumps(config.resolved()))) == config
        grid = Grid(config)
        assert grid.wants_bounds.shape == grid.extent
        places = list(grid.studies)
        work = {place: Piece(*forecast(grid.studies[place])) for place in places[:1] + places[-1:]}
        for batch in make_batches(work, config, on_cluster=True):
            assert batch.minutes(1) > 0 and batch.megabytes(1) > 0
        for place in work:
            assert all(task.key for task in next(measure(grid.studies[place]), []))
        return True


def _valid(rng):
    def whole(digits):
        return round(10 ** (digits * rng.random() ** 3))

    def axis(digits):
        first = whole(digits)
        by_step = {"from": first, "to": first + rng.randint(0, 3)}
        by_ratio = {"from": first, "to": 30 * first, "per_decade": rng.randint(1, 2)}
        return rng.choice([first, first, [first, whole(digits)], by_step, by_ratio])

    def block():
        compute = rng.sample(["bounds", "single_layer", "hierarchical"], rng.randint(1, 3))
        return {"M": axis(6), "N": axis(6), "H": axis(18), "n": axis(24), "compute": compute}

    def scale():
        return 10.0 ** rng.choice([-12, -6, 6, 12] if rng.random() < 0.3 else [-1, 0, 0.5])

    def teacher():
        drawn = {"units": axis(5), "seed": rng.choice([0, axis(18)])}
        return rng.choice(["none", drawn, drawn, {"a": [[scale()]], "b": [[-scale()]]}])

    def one_or_list(draw):
        return lambda: draw() if rng.random() < 0.6 else [draw() for _ in range(rng.randint(1, 3))]

    optional = {
        "name": lambda: rng.choice(["007", "été", "a b"]),
        "precision": lambda: rng.choice([1e-9, 1e-3, 0.1, 0.999]),
        "seed": lambda: whole(18),
        "budget": lambda: rng.choice([0, 1e-300, 1, 1e100]),
        "free_energy": lambda: rng.random() < 0.5,
        "draws": lambda: whole(5),
        "activation": one_or_list(lambda: rng.choice([*ACTIVATIONS, {"formula": "z * z"}])),
        "teacher": one_or_list(teacher),
        **dict.fromkeys(["noise_sd", "a_sd", "b_sd"], one_or_list(scale)),
        "a_scaling": one_or_list(lambda: rng.choice(["constant", "inverse_sqrt_width"])),
        "depth": one_or_list(lambda: rng.choice([1, 2, 8])),
        "bias_sd": one_or_list(lambda: rng.choice([0, scale()])),
        "inputs": one_or_list(
            lambda: rng.choice(["uniform", "normal", {"rows": [[scale()], [0]]}])
        ),
        "job_cores": lambda: whole(3),
        "job_hours": lambda: rng.choice([1e-9, 1, 1e300]),
        "job_gb": lambda: rng.choice([2, 1e300, "none"]),
    }
    chosen = {key: draw() for key, draw in optional.items() if rng.random() < 0.25}
    return {"grid": block() if rng.random() < 0.7 else [block(), block()], **chosen}


def _places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from _places(data[key])
