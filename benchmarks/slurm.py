"""Run the default sweep on a real one-node Slurm that misbehaves, and check the cube.

Its jobs are pre-empted, one is cancelled midway, and the controller stops for a minute. The
miniature is one shape, which has to run as at least three jobs, and in two waves.

Needs root and Debian's slurmctld, slurmd, slurm-client and munge. It starts them on loopback, with
a config that only SLURM_CONF names, and removes them again.

python benchmarks/slurm.py [--miniature]
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sweep_runs as sweeps

from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.config.schema import parse_config
from sltsweep.sweep.execute.batches import read_plan
from sltsweep.sweep.store.remaining import remaining_work
from sltsweep.sweep.store.store import Store

MINIATURE = {"grid": {"M": 1, "N": 1, "H": 2, "n": [10, 30, 1e12]}, "precision": 0.05}
JOBS, NODE_CORES, OUTAGE_SECONDS = 3, 8, 60


def output(*command: Any) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def wait_for(what: str, ready: Callable[[], Any], seconds: float = 300) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := ready()):
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting for {what}.")
        time.sleep(0.1)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def slurm(folder: Path) -> Iterator[Callable[[], None]]:
    """Yields a function that stops the controller for a while."""
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "sltsweep",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SchedulerParameters": "batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "PreemptType": "preempt/partition_prio",
        "PreemptMode": "CANCEL",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs={NODE_CORES} RealMemory=16000",
        "PartitionName": f"all Nodes={host} Default=YES",
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [f"PartitionName=urgent Nodes={host} PriorityTier=2", ""]
    munge_files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    with ExitStack() as stack:

        def daemon(*command: Any) -> subprocess.Popen:
            log = stack.enter_context((folder / f"{command[0]}.log").open("a"))
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.terminate)
            return process

        def outage() -> None:
            controller.terminate()
            controller.wait()
            time.sleep(OUTAGE_SECONDS)
            daemon("slurmctld", "-D")

        (folder / "slurm.conf").write_text("\n".join(lines))
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
        stack.callback(os.environ.pop, "SLURM_CONF")
        subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
        daemon("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge_files)
        wait_for("munged", (folder / "munge.socket").exists, 30)
        controller = daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        wait_for("the node", lambda: output("sinfo", "--noheader", "--format=%T") == "idle", 60)
        try:
            yield outage
        finally:
            output("scancel", "--partition=all")


def running_job() -> str:
    listed = output("squeue", "--noheader", "--partition=all", "--states=running", "--format=%i")
    return listed.partition("\n")[0]


def misbehave(run: subprocess.Popen, folder: Path, outage: Callable[[], None]) -> None:
    def when(what: str, ready: Callable[[], Any]) -> Any:
        value = wait_for(what, lambda: run.poll() is not None or ready(), 600)
        if run.returncode is not None:
            sys.exit(f"{(folder / 'log').read_text()[-5000:]}\nThe sweep ended before {what}.")
        return value

    def noticed(words: str) -> None:
        when(f"it said {words!r}", lambda: words in (folder / "log").read_text())

    when("a job began", running_job)
    urgent = ["--partition=urgent", f"--cpus-per-task={NODE_CORES}", "--output=/dev/null"]
    subprocess.run(["sbatch", "--quiet", *urgent, "--wrap=true"], check=True)
    noticed("ended as PREEMPTED")
    when("a task was stored", lambda: any(sweeps.results(folder).glob("store/*/*/*.frames")))
    subprocess.run(["scancel", when("a job could be cancelled", running_job)], check=True)
    noticed("ended as CANCELLED")
    outage()
    noticed("Slurm does not answer")


def main(miniature: bool, scratch: Path) -> None:
    config = MINIATURE if miniature else sweeps.default_sweep()
    studies = Grid(parse_config(config | {"name": sweeps.NAME})).studies
    seconds = sum(cost.seconds for cost in remaining_work(studies, Store(scratch)).values())
    cores = 1 if miniature else 2
    config |= {"job_cores": cores, "job_hours": 1.01 * seconds / 3600 / cores / JOBS}
    local = sweeps.run(sweeps.prepare(scratch / "local", config), *sweeps.CUBE_ONLY)

    folder = sweeps.prepare(scratch / "on slurm", config)
    flags = ["--profile", "slurm", "--slurm-init-seconds-before-status-checks", "2"]
    with slurm(scratch) as outage:
        run = sweeps.start(folder, *flags, *(sweeps.CUBE_ONLY if miniature else []))
        try:
            misbehave(run, folder, outage)
            wait_for("the sweep", lambda: run.poll() is not None, 1800)
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
        sweeps.finish(run, folder)
        jobs = output("squeue", "--noheader", "--states=all", "--sort=i", "--format=%i %T %l %m")
    print(f"id, state, time and memory asked for:\n{jobs}")
    plans = sorted(sweeps.results(folder).glob("work/*/plan-*.json"))
    waves = [batches for batches in map(read_plan, plans) if batches]
    print(f"Jobs in each wave: {[len(batches) for batches in waves]}")
    if sum(map(len, waves)) < JOBS or (miniature and len(waves) < 2):
        sys.exit("The sweep was not split as it should be.")
    sweeps.require_same_results(local, folder)
    print("After pre-emption, a cancelled job and an outage, the cube equals the local one.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--miniature", action="store_true", help="one tiny shape, and no report")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(parser.parse_args().miniature, Path(scratch))
