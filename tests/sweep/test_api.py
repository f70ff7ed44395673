"""`sltsweep.run`, with a stand-in for Snakemake. tests/test_workflow.py has the real one."""

import io
import sys
from pathlib import Path

import pytest
from sweep.support import tiny

from sltsweep.sweep.execute import api
from sltsweep.sweep.execute.batches import Batch, write_plan
from sltsweep.sweep.execute.launch import shipped, snakemake_command
from sltsweep.sweep.execute.progress import ProgressBar, Standing, reporting
from sltsweep.sweep.execute.publish import publish
from sltsweep.sweep.execute.runs import Run


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"cores": 0}, "cores: 0 is too small"), ({"flags": "--jobs 2"}, "list of words")],
)
def test_bad_argument_is_refused_before_any_work(arguments, message):
    with pytest.raises(ValueError, match=message):
        api.run(tiny().resolved(), **arguments)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "echo noise; echo 'sltsweep: no room\n  at all'; echo noise; exit 1",
            "^no room\n  at all$",
        ),
        ("echo 'no such profile'; exit 2", "no such profile"),
        ("exit 0", "made no cube"),
    ],
)
def test_failure_is_raised_with_its_cause(monkeypatch, script, message):
    monkeypatch.setattr(api, "snakemake_command", lambda *_: ["sh", "-c", script])
    with pytest.raises(ValueError, match=message):
        api.run(tiny().resolved())


def test_cube_with_failed_cells_is_returned_loaded_with_a_warning(monkeypatch):
    def end_with_cells_missing(command, run, *_, **__):
        publish(run, tiny(H=1, compute="single_layer"))
        run.reported.touch()
        return 1, ""

    monkeypatch.setattr(api, "_follow", end_with_cells_missing)
    with pytest.warns(UserWarning, match="Run again"):
        cube = api.run(tiny().resolved())
    Path("results").rename("gone")
    assert cube.G1.count() == 0 and (cube.G1_status > 0).all()


def test_progress_is_of_all_jobs():
    run = Run.next_for(tiny())
    assert api._stage(run, on_cluster=True) == (0, "planning")
    write_plan(run.plan(0), [Batch([(1, 1, k), (2, 1, k)], k, 0, 1, 1) for k in (30, 10)])
    assert "waiting" in api._stage(run, on_cluster=True)[1]
    with reporting("job", run.progress(0, 0)) as follow:
        follow(Standing(1, 2, 0.5))
    assert api._stage(run, on_cluster=True) == (0.375, "1 of 4 shapes measured")


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_is_a_bar_or_a_few_lines_and_promises_no_time(monkeypatch, terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(sys, "stderr", Stream())
    with ProgressBar("brief", delay=1000) as bar:
        bar.show(0.5, "unseen")
    with ProgressBar("long", delay=0) as bar:
        for step in range(1, 1001):
            bar.show(step / 2000, f"step {step}")
    shown = sys.stderr.getvalue()
    assert "step 1000" in shown and "50%" in shown and "unseen" not in shown
    assert ("\r" in shown) == terminal and shown.count("\n") < 5 and "left" not in shown


def test_folder_is_taken_for_a_profile_only_if_it_is_one():
    Path("slurm").mkdir()
    assert str(shipped("workflow") / "profiles/slurm") in snakemake_command(tiny(), "slurm", [])
    Path("slurm/config.yaml").touch()
    assert "slurm" in snakemake_command(tiny(), "slurm", [])
