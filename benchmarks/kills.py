"""Kill a sweep again and again, and check that it ends with an undisturbed run's results.

python benchmarks/kills.py [--kills 20] [--seed 0] [--precision 0.02]
"""

import argparse
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import sweep_runs as sweeps


def dask_workers(run: subprocess.Popen) -> list[psutil.Process]:
    with suppress(psutil.Error):
        family = psutil.Process(run.pid).children(recursive=True)
        return [child for child in family if "--multiprocessing-fork" in child.cmdline()]
    return []


def progress(folder: Path) -> tuple[int, int]:
    """Changes when a task is stored and when assembly begins."""
    results = sweeps.results(folder)
    stored = sum(path.stat().st_size for path in results.glob("store/*/??/*.frames"))
    return stored, len(list(results.glob("logs/*/assemble.log")))


def kill_once(run: subprocess.Popen, rng: random.Random, folder: Path) -> str | None:
    """At a random moment. None if there was nothing to kill."""
    if rng.random() < 0.8:  # or else, on a slow machine, every kill would hit the start-up
        before = progress(folder)
        while run.poll() is None and progress(folder) == before:
            time.sleep(0.1)
    with suppress(subprocess.TimeoutExpired):
        run.wait(rng.uniform(0, 4))
        return None
    workers = dask_workers(run)
    if workers and rng.random() < 0.5:
        with suppress(psutil.NoSuchProcess):
            rng.choice(workers).kill()
            return "one worker"
        return None
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    return "the whole group, " + ("while measuring" if workers else "at another step")


def main(kills: int, seed: int, precision: float, scratch: Path) -> None:
    config, rng = sweeps.default_sweep() | {"precision": precision}, random.Random(seed)
    calm = sweeps.run(sweeps.prepare(scratch / "calm", config), "--cores", "1", *sweeps.CUBE_ONLY)
    tally: Counter[str] = Counter()
    cubes = 0
    while tally.total() < kills:  # a sweep that gets through is checked, and another one begun
        folder = sweeps.prepare(scratch / f"killed-{cubes}", config)
        run = sweeps.start(folder, "--cores", "64", *sweeps.CUBE_ONLY)
        while run.returncode != 0 and tally.total() < kills:
            if victim := kill_once(run, rng, folder):
                tally[victim] += 1
                print(f"kill {tally.total()}: {victim}", flush=True)
            if run.returncode == -signal.SIGKILL:
                run = sweeps.start(folder, "--cores", "64", *sweeps.CUBE_ONLY)
            elif run.returncode:
                break
        sweeps.finish(run, folder)
        sweeps.require_same_results(calm, folder)
        cubes += 1
    print(f"After {kills} kills, {cubes} of {cubes} cubes equal the undisturbed one bit for bit.")
    for victim, count in tally.most_common():
        print(f"{count:4} of {victim}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the moments and victims")
    parser.add_argument("--precision", type=float, default=0.02, help="of the default sweep")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(**vars(parser.parse_args()), scratch=Path(scratch))
