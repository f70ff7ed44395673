"""The text of `sltsweep plan` and `status`."""

from sltsweep.estimate.variables import Status
from sltsweep.plan.study import forecast
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.config.schema import Config
from sltsweep.sweep.cube.tally import SHORT_OF_OK, Tally
from sltsweep.sweep.execute.batches import (
    DRIVER_BYTES,
    RUN_SECONDS,
    WORKER_BYTES,
    duration,
    gigabytes,
    job_seconds,
    make_batches,
    memory_cap,
)
from sltsweep.sweep.execute.runs import store_folder
from sltsweep.sweep.store.remaining import remaining_work
from sltsweep.sweep.store.replay import Replay
from sltsweep.sweep.store.store import Store


def describe_plan(config: Config) -> str:
    from sltsweep.sweep.execute.memory import memory_limit  # which imports Dask

    grid = Grid(config)
    studies = grid.studies.values()
    costs = {place: forecast(study) for place, study in grid.studies.items()}
    work = remaining_work(grid.studies, Store(store_folder(config)), job_seconds(config, True))
    overhead = DRIVER_BYTES + WORKER_BYTES
    peak = max((cost.memory for cost in costs.values()), default=0)
    rows = {
        "sweep": config.name,
        **({"models": _models(grid)} if grid.listed else {}),
        "bounds": f"{grid.wants_bounds.sum():,} shapes",
        "single-layer": f"{sum(len(study.single_layer) for study in studies):,} cells",
        "hierarchical": f"{sum(len(study.hierarchical) for study in studies):,} cells",
        **{
            word: f"{sum(len(study.asked(word)) for study in studies):,} cells"
            for word in grid.requested
        },
        "done": f"{len(costs) - len(work):,} of {len(costs):,} measured shapes",
        "CPU in all": _hours(RUN_SECONDS + sum(cost.seconds for cost in costs.values())),
        "CPU left": _hours(RUN_SECONDS * bool(work) + sum(cost.seconds for cost in work.values())),
        "peak memory": f"{gigabytes(overhead + peak)} + {gigabytes(WORKER_BYTES)} a further core",
    }
    if batches := make_batches(work, config, on_cluster=True):
        rows["cluster jobs"] = (
            f"{len(batches)}{' at first,' if any(batch.addresses for batch in batches) else ''} "
            f"of up to {max(batch.cores or 1 for batch in batches)} cores, asking for at most "
            f"{max(batch.minutes(1) for batch in batches):,} min and "
            f"{gigabytes(1e6 * max(batch.megabytes(1) for batch in batches))}"
        )
    lines = [f"{name:<14}{value}" for name, value in rows.items()]
    for where, memory in (
        ("on this machine", min(memory_limit(), memory_cap(config, on_cluster=False))),
        ("in a cluster job (see job_gb)", memory_cap(config, on_cluster=True)),
    ):
        if too_large := [place for place in work if overhead + costs[place].memory > memory]:
            lines.append(f"Too large for the {gigabytes(memory)} {where}:")
            for place in too_large[:10]:
                needed = gigabytes(overhead + costs[place].memory)
                lines.append(f"  {grid.label(grid.studies[place])} needs {needed}")
            lines += [f"  and {len(too_large) - 10:,} more"] if too_large[10:] else []
    return "\n".join(lines)


def describe_status(config: Config) -> str:
    grid = Grid(config)
    studies = grid.studies.values()
    store, tally, done = Store(store_folder(config)), Tally(grid), 0
    for study in studies:
        replay = Replay(study, store)
        tally.add(study, replay.outcome)
        tally.count_time(replay.used)
        done += replay.finished
    lines = [
        f"{config.name}: {done:,} of {len(studies):,} measured shapes done, "
        f"with {duration(tally.cpu_seconds)} of CPU so far",
        tally.overview(),
        *map(tally.listing, (Status.FAILED, *SHORT_OF_OK)),
    ]
    return "\n".join(filter(None, lines))


def _hours(seconds: float) -> str:
    return (
        f"{seconds / 3600:,.1f} hours"
        if seconds >= 6000
        else f"{seconds / 3600:.2g} hours ({duration(seconds)})"
    )


def _models(grid: Grid) -> str:
    factors = " by ".join(f"{len(values):,} {name}" for name, values in grid.listed.items())
    return f"{len(grid.models):,} ({factors}), whose shapes are counted apart"
