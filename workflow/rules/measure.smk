# Results go to results/NAME/store/, which no rule declares: Snakemake deletes what a failed or
# repeated job declares.


checkpoint plan_batches:
    """Split what the store lacks into a wave of jobs of equal cost."""
    input:
        earlier_wave,
    output:
        plan=RESULTS / "work/{run}/plan-{wave}.json",
    log:
        RESULTS / "logs/{run}/plan-{wave}.log",
    localrule: True
    conda:
        "../envs/shell.yaml"
    params:
        step=STEP,
        folder=run_folder,
    shell:
        "{params.step:q} sltsweep.sweep.execute.jobs plan {params.folder:q} {wildcards.wave}"
        " 2>&1 | tee {log:q}"


rule measure_batch:
    """Run one batch's tasks on Dask, inside this job's cores and memory."""
    input:
        plan=rules.plan_batches.output.plan,
    output:
        done=RESULTS / "work/{run}/batch-{wave}-{batch}.done",
    log:
        RESULTS / "logs/{run}/batch-{wave}-{batch}.log",
    conda:
        "../envs/shell.yaml"
    threads: lambda wildcards: batch_of(wildcards).cores or workflow.cores
    resources:
        mem_mb=lambda wildcards, attempt: batch_of(wildcards).megabytes(attempt),
        runtime=lambda wildcards, attempt: batch_of(wildcards).minutes(attempt),
    params:
        step=STEP,
        folder=run_folder,
    shell:
        "{params.step:q} sltsweep.sweep.execute.jobs measure {params.folder:q} {wildcards.wave}"
        " {wildcards.batch} {threads} {resources.mem_mb} 2>&1 | tee {log:q}"


rule await_batches:
    """A rule of its own, since `--until` skips one that follows a checkpoint with no batches."""
    input:
        last_wave,
    output:
        done=touch(RESULTS / "work/{run}/measured"),
    localrule: True
