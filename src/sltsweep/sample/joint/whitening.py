"""The change of variables a = D (I + BBᵀ)^(−1/2) u, under which u given b is nearly standard.

With many inputs, what σ adds to its regression c_h·(b_h·x) is nearly uncorrelated between units.
With ρ_h the mean square of that rest, and n the total weight,

    J ≈ diag(1 + nρ) + (c∘b) S (c∘b)ᵀ = D⁻¹ (I + BBᵀ) D⁻¹,    S = Σ w x xᵀ = LLᵀ,  B = D(c∘b)L

Where b holds the units' offsets from a common vector, each feature also has a mean. That adds two
columns to B: one that all units share, and one that grows with the offset's square, like √ρ.

The Jacobian joins the potential, so the target is exact however good this is.
"""

import numpy as np
from scipy.linalg import block_diag

from sltsweep.compiled import Array
from sltsweep.sample.joint.regression import Regress


class Whitening:
    """At one b. All matrices but D are applied through M × M ones."""

    def __init__(self, regress: Regress, root: Array, total: float, b: Array, means: bool) -> None:
        """`root` is L, and `total` is n."""
        self._b, self._squares = b, np.einsum("hm,hm->h", b, b)
        spread = np.sqrt(self._squares * np.vdot(root, root) / (total * len(root)))
        fit = regress(spread)
        self.line, self._own = fit.line, 1 / np.sqrt(1 + total * fit.rest)  # D
        self._factor = self._own * fit.line
        self._own_slope = -0.5 * total * fit.rest_slope * self._own**2  # of log D
        self._factor_slope = self._own * fit.line_slope + self._factor * self._own_slope
        self._rows = self._factor[:, None] * b
        self._means_slope = np.zeros((len(b), 0))
        if means:
            mean = self._own[:, None] * np.column_stack([np.ones(len(b)), np.sqrt(fit.rest / 2)])
            growth = self._own_slope[:, None] + np.outer(fit.rest_slope / fit.rest, [0, 0.5])
            self._rows, self._means_slope = np.hstack([self._rows, mean]), mean * growth
            root = block_diag(root, np.sqrt(total) * np.eye(2))
        gamma, vectors = np.linalg.eigh(root.T @ (self._rows.T @ self._rows) @ root)
        self._q, self._basis = np.sqrt(1 + np.maximum(gamma, 0)), root @ vectors
        # (I + BBᵀ)^(−1/2) = I + B f(BᵀB) Bᵀ, with f(γ) = −1/(q(1 + q)) and q² = 1 + γ.
        self._inner = (self._basis / -(self._q * (1 + self._q))) @ self._basis.T
        self.log_det = float(np.log(self._own).sum() - np.log(self._q).sum())

    @property
    def fixed_share(self) -> float:
        """About the share of a's directions that the data fix."""
        free = 1 - np.sum(1 - self._q**-2) / len(self._own)
        return float(1 - free * np.mean(self._own**2))

    def _shrunk(self, u: Array) -> Array:
        return u + self._rows @ (self._inner @ (self._rows.T @ u))

    def a(self, u: Array) -> Array:
        return self._own[:, None] * self._shrunk(u)

    def transposed(self, values: Array) -> Array:
        return self._shrunk(self._own[:, None] * values)

    def pull_back(self, u: Array, a: Array, in_a: Array) -> tuple[Array, Array]:
        """From a gradient in a, those in u and in b. The last has that of −N `log_det` too."""
        N, q, rows, basis = u.shape[1], self._q, self._rows, self._basis
        in_y = self._own[:, None] * in_a
        along, back = rows.T @ u, rows.T @ in_y
        # A function of a matrix has its divided differences as its derivative (Daleckii–Krein).
        both, ends = q[:, None] + q, q * (1 + q)
        cross = (basis.T @ along) @ (basis.T @ back).T
        middle = (cross + cross.T) * (1 + both) / (both * np.outer(ends, ends)) + np.diag(N / q**2)
        along, back = self._inner @ along, self._inner @ back
        in_rows = in_y @ along.T
        in_rows += u @ back.T
        in_rows += rows @ (basis @ middle @ basis.T)
        in_rows, in_means = np.hsplit(in_rows, [self._b.shape[1]])
        radial = self._factor_slope * np.einsum("hm,hm->h", in_rows, self._b)
        radial += np.einsum("hm,hm->h", in_means, self._means_slope)
        radial += self._own_slope * (np.einsum("hj,hj->h", in_a, a) - N)
        in_rows *= self._factor[:, None]
        in_rows += (radial / self._squares)[:, None] * self._b
        in_y += rows @ back
        return in_y, in_rows
