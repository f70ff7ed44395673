"""The joint sampler of a and b, for networks too wide for any H × H matrix."""
