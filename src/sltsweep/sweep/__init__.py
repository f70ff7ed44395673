"""From a config to a cube: the plan, the store of finished work, and execution on Dask."""
