"""The learning problem: activation, truth, priors and input designs."""
