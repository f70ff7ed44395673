"""Bounds and measured Bayesian generalization errors of three-layer networks."""
