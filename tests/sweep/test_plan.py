from dataclasses import replace

from sweep.support import Scripted, tiny

from sltsweep.model.problem import Shape
from sltsweep.plan.part import Part
from sltsweep.plan.study import forecast, measure, run_here
from sltsweep.plan.task import Cost, Failure
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.execute.batches import (
    MOST_JOBS,
    make_batches,
    read_plan,
    write_plan,
)
from sltsweep.sweep.execute.task_queue import TaskQueue
from sltsweep.sweep.store.frames import Entry, digest_of, encode
from sltsweep.sweep.store.remaining import Piece, remaining_work
from sltsweep.sweep.store.store import Store

WORK = {Shape(1, 1, H): Piece(10.0 * H, 1e8, 1) for H in range(1, 201)}


def test_batches_share_the_shapes_and_the_cost_evenly(tmp_path):
    batches = make_batches(WORK, tiny(), on_cluster=True)
    assert len(batches) == 7  # 56 CPU hours, at 8 a job
    assert sorted(place for batch in batches for place in batch.places) == sorted(WORK)
    assert max(b.seconds for b in batches) < 1.01 * min(b.seconds for b in batches)
    write_plan(tmp_path / "plan", batches)
    assert read_plan(tmp_path / "plan") == batches


def test_number_of_jobs():
    many = {Shape(1, 1, H): Piece(1e6, 1, 1) for H in range(1, 2000)}
    assert len(make_batches(many, tiny(), on_cluster=True)) == MOST_JOBS
    assert len(make_batches(many, tiny(), on_cluster=False)) == 1
    assert len(make_batches(many, tiny(scheduler="tcp://127.0.0.1:1"), on_cluster=True)) == 1
    assert make_batches({}, tiny(), on_cluster=True) == []


def test_requests_cover_the_forecast_and_grow_on_retry():
    (batch,) = make_batches({Shape(1, 1, 1): Piece(8 * 3600, 1e9, 1)}, tiny(job_gb=30), True)
    assert 60 < batch.minutes(1) < batch.minutes(2)
    assert 8000 < batch.megabytes(1) < batch.megabytes(2) < batch.megabytes(9) == 30_000


def test_begun_run_is_foreseen_from_its_measured_scatter(tmp_path, monkeypatch):
    monkeypatch.setattr(Part, "expected_replicates", 0)
    (study,) = Grid(tiny(H=2, n=10, compute="single_layer", precision=0.003)).studies.values()
    store, needed = Store(tmp_path), []
    for task in next(measure(study)):
        store.put([(task, encode(digest_of(task.key), Entry(task.run(), 0.0)))])
    (left,) = remaining_work({study.shape: study}, store).values()
    run_here(replace(study, precision=0.012), lambda task: needed.append(task.cost.seconds))
    assert 0.5 < left.seconds / (16 * sum(needed)) < 2 < left.seconds / forecast(study).seconds


def test_long_tasks_start_by_their_span_and_short_ones_in_order(tmp_path):
    queue = TaskQueue(cores=1, memory=1e9, slots=1)
    tasks = {"short": (0.6, 0), "also": (0.9, 0), "chain": (9, 0), "walker": (3, 20)}
    for name, (seconds, later) in tasks.items():
        queue.add(Scripted(tmp_path / name, cost=Cost(seconds, 1, 1)), later)
    order = []
    while chunks := list(queue.take()):
        order.append([item.task.key for chunk in chunks for item in chunk.items])
        for chunk in chunks:
            queue.release(chunk)
    assert order == [["walker"], ["chain", "short"], ["also"]]


def test_shape_whose_task_failed_is_planned_with_more_memory(tmp_path):
    (study,) = Grid(tiny(H=1)).studies.values()
    task = next(measure(study))[0]
    Store(tmp_path).put([(task, encode(digest_of(task.key), Entry(Failure("killed"), 0.0)))])
    (cost,) = remaining_work({study.shape: study}, Store(tmp_path)).values()
    assert cost.memory > 1e9 > forecast(study).memory
