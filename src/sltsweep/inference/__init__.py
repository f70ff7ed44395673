"""One data set at a time: the single-layer formulas and the posterior sampler."""
