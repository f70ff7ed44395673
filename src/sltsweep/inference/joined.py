"""Several pairs of chains on one data set, as if all paths that may hold mass end in one phase.

Walkers are judged by three visits, and near a crossover they look apart where long chains agree.
So the chains start from all those paths in turn, and it is for their R-hat to say.
"""

from itertools import product

import numpy as np
from numpy.random import Generator

from sltsweep.inference.data_set import DataSet
from sltsweep.inference.pairs import Phases, choose, found_on_paths
from sltsweep.inference.stages import Sampler


def run_joined(data: DataSet, pairs: int, rng: Generator) -> tuple[list[Phases], bool]:
    """Each pair has paths of its own. Also whether their walkers did look apart."""
    sampler, paths = Sampler(data, rng, None), np.arange(len(data.plan.routes))
    ends = [[sampler.end(which, repeat) for which in paths.tolist()] for repeat in range(pairs)]
    choices = [choose(each) for each in ends]
    sampled = np.any([choice.sampled for choice in choices], axis=0)
    apart = any(len(set(choice.phase[sampled])) > 1 for choice in choices)
    starts = list(product(range(2 * pairs), paths[sampled].tolist()))[: 2 * pairs]
    chains = [sampler.chain(which, repeat) for repeat, which in starts]
    phase = np.where(sampled, sampled.argmax(), paths)
    runs = [
        Phases(
            [chains[2 * i : 2 * i + 2]] * len(paths), found_on_paths(sampler, own, phase, sampled)
        )
        for i, own in enumerate(ends)
    ]
    return runs, apart
