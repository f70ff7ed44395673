# Jobs run the Python that runs Snakemake, which has sltsweep. This is all else that they call.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - coreutils
