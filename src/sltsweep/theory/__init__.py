"""What is known of the learning coefficient λ without sampling, in exact arithmetic."""

from sltsweep.theory.closed_form import alpha, alpha_tight
from sltsweep.theory.shape import Bounds, bounds, growing_index

__all__ = ["Bounds", "alpha", "alpha_tight", "bounds", "growing_index"]
