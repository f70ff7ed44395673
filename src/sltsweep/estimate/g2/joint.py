"""The quadrature estimate from joint draws, whose chains carry their own mean on fresh points."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.estimate.g2.quadrature import Quadrature
from sltsweep.inference.data_set import DataSet
from sltsweep.model.design import Rule
from sltsweep.sample.chain import Chain
from sltsweep.sample.joint.runs import JointChain


@dataclass(frozen=True)
class JointQuadrature(Quadrature):
    def _distances(
        self, data: DataSet, test_rule: Rule, chains: list[Chain], rng: Generator
    ) -> Array:
        """Each square is the product of the two chains' means, so their noise adds no bias."""
        first, second = cast(list[JointChain], chains)
        own = (data.noise - first.means[:, :-1]) * (data.noise - second.means[:, :-1])
        return np.array([(first.fresh * second.fresh).sum(axis=(1, 2)), own.sum(axis=(1, 2))]) / 2
