import ipaddress
from contextlib import contextmanager, nullcontext
from itertools import count
from types import SimpleNamespace
from unittest.mock import Mock

import dask
import psutil
import pytest
from distributed import Client, LocalCluster
from sweep.support import Scripted, tiny

from sltsweep.plan.task import Cost, Failure
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute import workers as workers_module
from sltsweep.sweep.execute.dispatch import ATTEMPTS, Dispatcher
from sltsweep.sweep.execute.driver import Driver, execute_anew_if_lost
from sltsweep.sweep.execute.memory import memory_limit
from sltsweep.sweep.execute.workers import (
    ClusterLost,
    Workers,
    attached_workers,
    local_workers,
    run_chunk,
)
from sltsweep.sweep.store.remaining import remaining_work
from sltsweep.sweep.store.store import Store


def drive(folder, workers, *studies, follow=lambda standing: None):
    """Each study is a list of rounds. Returns what each task gave, by its key."""
    results = {}

    def rounds_of(study):
        for tasks in study:
            results.update(zip([task.key for task in tasks], (yield tasks), strict=True))

    named = [(rounds_of(study), f"study {i}", 1.0) for i, study in enumerate(studies)]
    store = Store(folder / "store")
    Driver(store, Dispatcher(workers, store)).run(named, follow)
    return results


def test_each_task_runs_once(tmp_path, workers):
    tasks = [Scripted(tmp_path / str(k)) for k in range(300)]
    for _ in range(2):
        results = drive(tmp_path, workers, [tasks[:200], [], tasks[100:]], [tasks[:5] * 2])
        assert len(results) == 300
    assert {task.attempts for task in tasks} == {1}


def test_error_is_retried_then_recorded_then_tried_by_the_next_run(tmp_path, workers):
    flaky = Scripted(tmp_path / "flaky", ("raise",))
    broken = Scripted(tmp_path / "broken", ("raise",) * ATTEMPTS)
    results = drive(tmp_path, workers, [[flaky, broken], [broken]])
    assert results["flaky"]["step"] == 0
    assert results["broken"] == Failure("ArithmeticError: on purpose")
    assert broken.attempts == ATTEMPTS
    assert drive(tmp_path, workers, [[flaky, broken]])["broken"]["step"] == 0
    assert flaky.attempts == 2


def test_task_that_kills_its_worker_fails_alone(tmp_path, workers):
    deadly = Scripted(tmp_path / "deadly", ("die",) * ATTEMPTS)
    others = [Scripted(tmp_path / str(k)) for k in range(20)]
    results = drive(tmp_path, workers, [[*others[:2], deadly, *others[2:]]])
    assert [key for key, result in results.items() if isinstance(result, Failure)] == ["deadly"]
    assert "worker died" in results["deadly"].reason


def test_retry_resumes_from_the_checkpoint_which_is_then_removed(tmp_path, workers):
    task = Scripted(tmp_path / "long", ("save and die",))
    assert drive(tmp_path, workers, [[task]])["long"]["step"] == 7
    assert list(Store(tmp_path / "store").checkpoints.iterdir()) == []


def test_cluster_that_gave_up_a_worker_is_replaced(tmp_path, workers):
    @contextmanager
    def without_its_worker():
        with local_workers(cores=1) as first:
            first.client.wait_for_workers(1)
            first.client.sync(first.client.cluster.workers[0].close)
            yield first

    grid = Grid(tiny(compute="single_layer"))
    starts = [nullcontext(workers), without_its_worker()]
    execute_anew_if_lost(grid.labelled(grid.studies), Store(tmp_path), starts.pop)
    assert starts == []
    assert remaining_work(grid.studies, Store(tmp_path)) == {}


def test_result_that_cannot_be_read_back_ends_the_run(tmp_path, workers, monkeypatch):
    monkeypatch.setattr("sltsweep.sweep.store.store.decode", lambda frame: None)
    with pytest.raises(SweepError, match="just stored"):
        drive(tmp_path, workers, [[Scripted(tmp_path / "lost")]])


def test_task_past_the_memory_never_starts(tmp_path, workers):
    task = Scripted(tmp_path / "huge", cost=Cost(1, 5e9, 1))
    assert "needs 5.0 GB" in drive(tmp_path, workers, [[task]])["huge"].reason
    assert task.attempts == 0


def test_only_wide_tasks_get_blas_threads(tmp_path, workers):
    wide, small = Scripted(tmp_path / "wide", cost=Cost(1, 1, 64)), Scripted(tmp_path / "small")
    results = drive(tmp_path, workers, [[wide], [small]])
    assert set(results["wide"]["threads"]) == {workers.cores}
    assert set(results["small"]["threads"]) == {1}


def test_generator_that_raises_leaves_the_other_studies_running(tmp_path, workers):
    assert list(drive(tmp_path, workers, None, [[Scripted(tmp_path / "other")]])) == ["other"]


def test_cluster_listens_on_loopback_and_wants_tls(workers):
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [c for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening
    assert all(ipaddress.ip_address(c.laddr.ip).is_loopback for c in listening)
    address = workers.client.scheduler.address
    assert address.startswith("tls://127.0.0.1:")
    with pytest.raises(OSError):
        Client(address.replace("tls", "tcp"), timeout=0.5, set_as_default=False)


def test_attaching_leaves_the_users_cluster_running(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as cluster:
        for name in ("first", "second"):
            with attached_workers(cluster.scheduler_address) as workers:
                assert drive(tmp_path, workers, [[Scripted(tmp_path / name)]])[name]["step"] == 0


def test_worker_with_other_code_refuses(tmp_path):
    with pytest.raises(SweepError, match="another version"):
        run_chunk([], 1, tmp_path, "other code")


def test_round_past_the_forecast_counts_as_work_to_come(tmp_path, workers):
    first, second = (Scripted(tmp_path / str(cost), cost=Cost(cost, 1, 1)) for cost in (1, 3))
    seen = []
    drive(tmp_path, workers, [[first], [second]], follow=seen.append)
    assert list(dict.fromkeys(seen)) == [(0, 1, 0), (0, 1, 0.25), (1, 1, 1)]


def test_workers_that_keep_dying_with_no_task_are_given_up():
    nanny, client = SimpleNamespace(status=None), Mock()
    client.cluster.workers = {0: nanny}
    workers = Workers(client, 1e9, cores=1)
    for nanny.pid in range(1, 100):  # each died of a task
        workers.check()
        workers.answered()
    with pytest.raises(ClusterLost, match="keep dying"):
        for nanny.pid in range(1, 10):
            workers.check()


def test_users_cluster_without_workers_is_named_then_given_up(monkeypatch, capsys):
    hours = count(step=3600)
    monkeypatch.setattr(workers_module, "time", SimpleNamespace(monotonic=lambda: next(hours)))
    workers = Workers(Mock(nthreads=dict), 1e9, cores=None)
    with pytest.raises(SweepError, match="no worker at"):
        for _ in range(100):
            workers.check()
    assert capsys.readouterr().err.count("has no workers") == 1


def test_task_may_fill_the_memory_that_it_was_promised(workers):
    terminate = workers.client.run(dask.config.get, "distributed.worker.memory.terminate")
    limits = workers.client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
    for address, limit in limits.items():
        assert terminate[address] * limit >= workers.memory + workers.cores * 0.4e9


@pytest.mark.parametrize(
    ("membership", "limited", "unlimited"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max", "slurm/job/step/memory.max"),
        ("4:memory:/slurm/job/step", "memory/slurm/job/memory.limit_in_bytes", "memory.max"),
    ],
)
def test_memory_limit_of_a_nested_cgroup_is_found(tmp_path, membership, limited, unlimited):
    texts = {f"sys/fs/cgroup/{limited}": "12345\n", f"sys/fs/cgroup/{unlimited}": "max\n"}
    for name, text in (texts | {"proc/self/cgroup": f"1:cpu:/\n{membership}\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_limit(tmp_path) == 12345
