import os
import sys
from itertools import count
from pathlib import Path

from sltsweep.lifeline import end_with_starter, lifeline
from sltsweep.sweep.config.file import load_config, read_overrides
from sltsweep.sweep.errors import SweepError, plain_errors
from sltsweep.sweep.execute.batches import is_last, read_plan
from sltsweep.sweep.execute.clusters import replace_executors
from sltsweep.sweep.execute.runs import Run, results_folder
from sltsweep.sweep.execute.stopping import end_if_stopped, stop_on_signals

# There is no `configfile:` here, since Snakemake would merge the default sweep into any other.
DEFAULT_CONFIG = workflow.current_basedir.join("../../config/config.yaml")

with plain_errors():
    if len(workflow.configfiles) > 1:
        raise SweepError("a sweep is one file: give --configfile only one")
    SWEEP = load_config(
        Path(workflow.configfiles[0] if workflow.configfiles else str(DEFAULT_CONFIG)),
        # As they were typed: Snakemake has read name=007 as the number 7.
        overrides=read_overrides(workflow.config_settings.config_args),
    )
    RESULTS = results_folder(SWEEP)
    RUN = Run.next_for(SWEEP)

replace_executors()
if workflow.is_main_process:
    end_with_starter()  # `sltsweep.run`, if that started it
os.environ.update(lifeline())

# Jobs run the Python that runs Snakemake, whether or not its environment is activated.
STEP = [sys.executable, "-P", "-u", "-W", "ignore:resource_tracker"]
STEP += ["-m", "sltsweep.sweep.execute.step"]


wildcard_constraints:
    run=r"\d+-[0-9a-f]+",
    wave=r"\d+",
    batch=r"\d+",


def run_folder(wildcards):
    return RESULTS / "work" / wildcards.run


def batch_of(wildcards):
    plan = Run(run_folder(wildcards)).plan(int(wildcards.wave))
    return read_plan(plan)[int(wildcards.batch)]


def files_of_wave(run, wave):
    """Its plan and its jobs' outputs. Snakemake asks again once that plan is made."""
    plan = checkpoints.plan_batches.get(run=run, wave=wave).output.plan
    batches = range(len(read_plan(plan)))
    return [
        plan,
        *expand(rules.measure_batch.output, run=run, wave=wave, batch=batches),
    ]


def earlier_wave(wildcards):
    wave = int(wildcards.wave)
    return files_of_wave(wildcards.run, wave - 1) if wave else []


def last_wave(wildcards):
    for wave in count():
        files = files_of_wave(wildcards.run, wave)
        if is_last(read_plan(files[0])):
            return files
