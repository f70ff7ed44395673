"""Products with the features, which are made tile by tile and never stored whole.

A unit's feature is split as σ(z) = c·z + ψ(z). The M linear features carry nearly all of a small
unit's output and cancel between units, so they go through thin matrices in double precision.
So does the feature of a vector that all units have in common.
Only ψ needs products of size H × K, and single precision serves for those.
"""

from collections.abc import Iterator

import numpy as np

from sltsweep.compiled import Array
from sltsweep.sample.joint.bend import Single, bend, with_slopes
from sltsweep.sample.posterior import Data

_POINTS, _UNITS = 256, 512  # of a tile, which then stays in a core's own cache


class Features:
    """Of the units common + b at the scaled inputs, each point times its amplitude."""

    def __init__(self, data: Data, common: Array, b: Array, line: Array) -> None:
        self._activation, self._x, self._amplitude = data.network.activation, data.x, data.amplitude
        self._centre = common @ data.x
        self._level = with_slopes(self._activation, self._centre[None])[0][0]
        self._b, self._line, self._straight = b.astype(np.float32), line, line[:, None] * b
        self._tiles = [slice(h, h + _UNITS) for h in range(0, len(b), _UNITS)]

    def _blocks(self, a: Array) -> Iterator[tuple[slice, Single, Single, Single, Array]]:
        """For each block of points: its place, x, ψ and ψ′, and the weighted outputs of a."""
        H, K, single = len(a), len(self._amplitude), a.astype(np.float32)
        linear = (a.T @ self._straight) @ self._x + np.outer(a.sum(axis=0), self._level)
        room = np.empty((2, H * min(K, _POINTS)), np.float32)
        for start in range(0, K, _POINTS):
            at = slice(start, start + _POINTS)
            x, out = self._x[:, at].astype(np.float32), linear[:, at]
            psi, slope = (part[: H * x.shape[1]].reshape(H, -1) for part in room)
            curved, about = np.zeros(out.shape, np.float32), (self._centre[at], self._level[at])
            for tile in self._tiles:
                np.matmul(self._b[tile], x, out=psi[tile])
                bend(self._activation, self._line[tile], *about, psi[tile], slope[tile])
                curved += single[tile].T @ psi[tile]
            yield at, x, psi, slope, (out + curved) * self._amplitude[at]

    def outputs(self, a: Array) -> Array:
        """g = aᵀΦ, (N, K)."""
        return np.hstack([g for *_, g in self._blocks(a)])

    def gram_times(self, a: Array) -> Array:
        """ΦΦᵀa."""
        curved, pull = np.zeros(a.shape, np.float32), np.empty((a.shape[1], len(self._amplitude)))
        for at, _, psi, _, g in self._blocks(a):
            pull[:, at] = g * self._amplitude[at]
            curved += psi @ pull[:, at].T.astype(np.float32)
        return curved + self._straight @ (self._x @ pull.T) + pull @ self._level

    def fit(self, a: Array, y: Array) -> tuple[Array, Array, Array]:
        """g, and the gradients of ½‖g − y‖² in a and in b."""
        g, single = np.empty_like(y), a.astype(np.float32)
        in_a, in_b = np.zeros_like(single), np.zeros_like(self._b)
        for at, x, psi, slope, g[:, at] in self._blocks(a):
            pull = ((g[:, at] - y[:, at]) * self._amplitude[at]).astype(np.float32)
            pull_rows, x_rows = pull.T.copy(), x.T.copy()  # BLAS packs these faster
            for tile in self._tiles:
                in_a[tile] += psi[tile] @ pull_rows
                sums = single[tile] @ pull
                sums *= slope[tile]
                in_b[tile] += sums @ x_rows
        whole_pull = (g - y) * self._amplitude
        linear, shared = self._x @ whole_pull.T, whole_pull @ self._level
        return (
            g,
            in_a + self._straight @ linear + shared,
            in_b + self._line[:, None] * (a @ linear.T),
        )
