"""One shape over several cluster jobs, with the workflow's steps called in this process."""

from contextlib import nullcontext
from itertools import count

import numpy as np
import pytest
from sweep.support import tiny

from sltsweep.model.problem import Shape
from sltsweep.plan import task as task_module
from sltsweep.plan.study import run_here
from sltsweep.plan.task import Failure
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.execute import jobs, runs
from sltsweep.sweep.execute import workers as workers_module
from sltsweep.sweep.execute.batches import job_seconds, make_batches, read_plan
from sltsweep.sweep.execute.runs import Run, store_folder
from sltsweep.sweep.execute.workers import Workers
from sltsweep.sweep.store.frames import decode, scan
from sltsweep.sweep.store.remaining import remaining_work
from sltsweep.sweep.store.replay import Replay
from sltsweep.sweep.store.store import Store


@pytest.fixture
def in_waves(tmp_path, monkeypatch, workers):
    """Runs a config, and gives its plans and its frames. No job sees the work of its own wave."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runs, "locked", nullcontext)

    def run_all(config, memory=workers.memory):
        lent = Workers(workers.client, memory, workers.cores)
        monkeypatch.setattr(workers_module, "local_workers", lambda *_: nullcontext(lent))
        run, plans = Run.next_for(config), []
        run.begin(config, on_cluster=True)
        for wave in count():
            jobs.plan(run, wave)
            if not (batches := read_plan(run.plan(wave))):
                files = [path.read_bytes() for path in tmp_path.rglob("*.frames")]
                return plans, [(at.digest, decode(f[at.start :])) for f in files for at in scan(f)]
            plans.append(batches)
            earlier = set(tmp_path.rglob("*.frames"))
            for index in range(len(batches)):
                jobs.measure(run, wave, index, 2, 0)
                for path in set(tmp_path.rglob("*.frames")) - earlier:
                    path.rename(path.with_suffix(".hidden"))
            for path in list(tmp_path.rglob("*.hidden")):
                path.rename(path.with_suffix(".frames"))

    return run_all


def one_shape(job_seconds, **changes):
    return tiny(H=2, job_cores=2, job_hours=job_seconds / 7200, **changes)


def planned(config, tmp_path):
    work = remaining_work(Grid(config).studies, Store(tmp_path), job_seconds(config, True))
    return make_batches(work, config, on_cluster=True)


@pytest.mark.parametrize(
    ("config", "staged_from"),
    [
        (one_shape(0.6, n=[10, 1e12], free_energy=False), 10),
        (one_shape(0.05, depth=2, n=1e3, compute="hierarchical", budget=0, free_energy=False), 0),
    ],
)
def test_jobs_share_a_shape_and_repeat_nothing(in_waves, monkeypatch, config, staged_from):
    monkeypatch.setattr(task_module, "_STAGED_SECONDS", staged_from)
    plans, frames = in_waves(config)
    assert len(plans) > 1 and len(plans[0]) >= 3
    (study,) = Grid(config).studies.values()
    store = Store(store_folder(config))
    replay = Replay(study, store)
    assert replay.finished and len(frames) == len(replay.used)
    np.testing.assert_equal(replay.outcome.cells, run_here(study).cells)
    assert list(store.checkpoints.glob("*")) == []


def test_failed_task_is_not_tried_again_by_a_later_wave(in_waves):
    _, frames = in_waves(one_shape(0.5), memory=1)
    assert all(isinstance(entry.result, Failure) for _, entry in frames)
    assert len(frames) == len(dict(frames)) > 0


def test_round_that_outgrows_its_job_goes_to_several(in_waves, monkeypatch):
    monkeypatch.setattr("sltsweep.plan.part.Part.expected_replicates", 0)
    plans, _ = in_waves(one_shape(0.1, n=10, compute="single_layer", precision=0.01))
    assert len(plans[0]) == 1 < max(map(len, plans))


def test_each_costly_walker_gets_a_job_with_the_cores_that_it_can_use(tmp_path):
    config = tiny(M=100, N=100, H=1000, n=1e10, compute="hierarchical", job_hours=1e-6)
    batches = planned(config, tmp_path)
    assert len(batches) >= 6 and all(len(batch.addresses[0]) == 1 for batch in batches)
    assert all(batch.places == [Shape(100, 100, 1000)] and batch.cores < 8 for batch in batches)


def test_work_that_two_split_shapes_await_goes_to_one_job(tmp_path):
    config = tiny(H=[2, 3], n=10, teacher={"units": 1}, compute="single_layer", job_hours=1e-9)
    assert any(len(batch.places) == 2 for batch in planned(config, tmp_path))
