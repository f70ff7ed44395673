"""A costly replicate as several tasks of a sweep."""

import numpy as np
import pytest
from sweep.support import tiny

from sltsweep.estimate.variables import Status
from sltsweep.plan import task as task_module
from sltsweep.plan.rounds import in_stages
from sltsweep.plan.study import measure, run_here
from sltsweep.plan.task import Failure
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.execute.driver import execute
from sltsweep.sweep.store.frames import Entry, digest_of, encode
from sltsweep.sweep.store.replay import Replay
from sltsweep.sweep.store.store import Store


@pytest.fixture
def study(monkeypatch):
    monkeypatch.setattr(task_module, "_STAGED_SECONDS", 0.0)
    config = tiny(M=1, H=2, depth=2, n=1e4, compute="hierarchical", budget=0)
    (study,) = Grid(config).studies.values()
    return study


def test_stages_give_the_numbers_of_whole_replicates_and_leave_no_state(study, tmp_path, workers):
    execute({"shape": study}, Store(tmp_path), workers)
    replay = Replay(study, Store(tmp_path))
    assert replay.finished and any("stage=walker" in key for key in replay.used)
    np.testing.assert_equal(replay.outcome.cells, run_here(study).cells)
    assert list(Store(tmp_path).checkpoints.iterdir()) == []


def test_failed_stage_fails_its_cell(study, tmp_path):
    stage = next(in_stages(next(measure(study))[0]))[-1]
    Store(tmp_path).put([(stage, encode(digest_of(stage.key), Entry(Failure("killed"), 0.0)))])
    outcome = Replay(study, Store(tmp_path)).outcome
    assert outcome.cells["G2_status"] == Status.FAILED
    assert "killed" in outcome.reasons["G2", 1e4]
