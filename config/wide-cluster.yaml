# The paper's own example (eqs. 29–30), for a cluster. docs/benchmarks.md forecasts its cost.
#   snakemake --profile workflow/profiles/slurm --configfile config/wide-cluster.yaml
grid:
  M: 100
  N: 100
  H: 10000
  n: 1e10
budget: 35 # CPU hours: lets the brief first run be lengthened twice
