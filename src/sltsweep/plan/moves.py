"""The policy's choice of moves. The amounts were set on benchmarks/speed.py and phases.py."""

from dataclasses import dataclass
from functools import cached_property

from sltsweep.model.problem import Problem
from sltsweep.sample.moves.aligned import Shift
from sltsweep.sample.moves.basis_hmc import BasisChange, OffsetChange
from sltsweep.sample.moves.deep_basis import DeepBasisChange
from sltsweep.sample.moves.gibbs import Gibbs
from sltsweep.sample.moves.layers import Layers
from sltsweep.sample.moves.move import Settings
from sltsweep.sample.moves.newton import Newton
from sltsweep.sample.moves.radial_hmc import HeldRadial, Radial
from sltsweep.sample.moves.signs import Signs
from sltsweep.sample.moves.singular import Singular
from sltsweep.sample.moves.stretch import Stretch
from sltsweep.sample.moves.units import Units
from sltsweep.sample.visit import Moves, moves_of, slot

_LEAPS = 12  # the tuned steps are near 0.1 radians, so this is most of a quarter turn
_TRAJECTORIES = (Radial, BasisChange, OffsetChange, DeepBasisChange)


@dataclass(frozen=True)
class MoveChoice:
    problem: Problem
    points: int
    drawn: bool
    wide: bool
    far: bool  # so large an n that b is thin wherever its singular values shrink at two rates

    @cached_property
    def usual(self) -> Moves:
        problem, sigma, (H, M) = self.problem, self.problem.model.sigma, self.problem.b_shape
        taught, deep = not problem.zero_truth, problem.model.depth > 1
        chosen: list[Settings]
        if sigma.linear:
            chosen = [*self._on_thin_sheets(), Gibbs(4)]
        elif not (self.wide or deep):
            units = Units(H if self.drawn else min(H, 8), 2 + min(M, 10), 0.1)
            chosen = [units, Newton(int(taught)), Signs(int(M == 1 and not sigma.odd))]
        else:
            spare = self._has_spare_units
            chosen = self._on_thin_sheets() if M > 1 and (spare or not taught) else []
            chosen += [Radial(_LEAPS, slot(type(chosen[0])) if chosen else -1, not deep, spare)]
            if self.may_align:
                offsets = OffsetChange(_LEAPS * (self.points >= M), slot(Radial), slot(Shift))
                chosen += [offsets, Shift(_LEAPS // 2)]
            # Past these sizes the metric over all weights costs more than it adds.
            if spare:
                chosen += [
                    HeldRadial(_LEAPS // 2),
                    Newton(1, problem.teacher_units * (H * M > 100)),
                ]
            else:
                chosen += [Newton(int(taught and H * M <= 400))]
            # Likewise the basis of the features. On few points, or more than a cache holds, many
            # units would cost more than they add.
            most = (32 if 4 * H <= self.points <= 5e5 / H else 8) * (H <= 512)
            in_layers = min(2 * H, 6) if H <= 32 else 1  # each costs a whole likelihood
            chosen += [Layers(in_layers) if deep else Units(min(H, most), 12, 0.3)]
        by_units = any(isinstance(each, Units) and each.amount for each in chosen)
        return moves_of(*chosen, Stretch(1, axis=by_units and M > 1))

    @property
    def may_align(self) -> bool:
        """Whether there is a phase in which all units point one way."""
        problem, model = self.problem, self.problem.model
        curved = problem.zero_truth and not model.sigma.linear and model.depth == 1
        return self.wide and curved and min(problem.b_shape) > 1

    @property
    def _has_spare_units(self) -> bool:
        """Beside those that a teacher holds. They behave as all units do at zero truth."""
        problem, model = self.problem, self.problem.model
        one_layer = model.depth == 1 and not model.sigma.linear
        return one_layer and 0 < problem.teacher_units < problem.shape.H

    def _on_thin_sheets(self) -> list[Settings]:
        """A layer can be nearly of low rank up to H = M + N, and is ill-conditioned beyond."""
        problem, (_, N, H), M = self.problem, self.problem.shape, self.problem.fan_ins[0]
        if (2 * (M + N) < H and not self.far) or self.points < max(M, H):
            return []
        if problem.model.depth > 1:
            return [DeepBasisChange(_LEAPS, problem.zero_truth), Singular(1)]
        if problem.model.sigma.linear:
            return [BasisChange(_LEAPS, problem.zero_truth), Singular(2)]
        spare = self._has_spare_units
        return [BasisChange(_LEAPS, True, slot(Radial), spare, self.may_align), Singular(2, spare)]

    @property
    def light(self) -> Moves:
        return _lighter(self.usual)

    @property
    def with_few_units(self) -> Moves:
        """On ample data, aligned units gain nothing from moving one at a time."""
        return _at_most(self.usual, {Units: 4})

    @property
    def radial(self) -> int:
        return self.usual[slot(Radial)].amount

    @property
    def units(self) -> int:
        return self.usual[slot(Units)].amount

    @property
    def by_basis(self) -> bool:
        return not self.wide and self.problem.model.depth == 1

    @property
    def keeps_basis(self) -> bool:
        return self.by_basis or self.units > 0

    @property
    def carrying(self) -> tuple[int, ...]:
        """Beside exact draws or the local Gaussian, HMC need not carry the chain."""
        newton = self.usual[slot(Newton)]
        assert isinstance(newton, Newton)
        if self.usual[slot(Gibbs)].amount or (newton.amount and not newton.held):
            return ()
        return tuple(slot(kind) for kind in _TRAJECTORIES if self.usual[slot(kind)].amount)


def _lighter(moves: Moves) -> Moves:
    halved = {kind: moves[slot(kind)].amount // 2 for kind in (*_TRAJECTORIES, Shift)}
    return _at_most(moves, {**halved, Units: 8, Singular: 1, Layers: 2})  # type: ignore[dict-item]


def _at_most(moves: Moves, most: dict[type, int]) -> Moves:
    return tuple(
        each._replace(amount=min(each.amount, most.get(type(each), each.amount))) for each in moves
    )
