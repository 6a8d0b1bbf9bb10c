"""Ridge regression on chosen features, and what others would add, all from inner products."""

import numpy as np

from evots.engine.batch import Singles
from evots.engine.lowering import Integers


class Ridge:
    """The fit of targets on features, from their `gram` matrix and their products `crossed`.

    Let A be the inverse of the penalised Gram matrix, g a new feature f's products with the chosen,
    u = g A, and c f's product with the residual. Adding f lowers the error by |c|^2 / d, where
    d = |f|^2 - u.g + penalty. Removing feature i moves c by u_i w_i / A_ii, and d by u_i^2 / A_ii.
    """

    def __init__(self, gram: Singles, crossed: Singles, penalty: float) -> None:
        inverse = np.linalg.inv(gram.astype(np.float64) + penalty * np.eye(len(gram)))
        self._penalty, self._inverse = penalty, inverse.astype(np.float32)
        weights = inverse @ crossed
        self.weights, self._pivots = weights.astype(np.float32), self._inverse.diagonal().copy()
        self.losses = np.vecdot(self.weights, self.weights) / self._pivots  # if each were removed
        self.explained = float((weights * crossed).sum())

    def against(self, overlaps: Singles, crossed: Singles, squares: Singles) -> "Prospects":
        """New features, by their products with the chosen, with the targets and with themselves."""
        u = overlaps @ self._inverse
        d = np.maximum(squares - np.vecdot(u, overlaps), 0) + self._penalty
        return Prospects(self, overlaps, u, crossed - overlaps @ self.weights, d)


class Prospects:
    def __init__(self, ridge: Ridge, overlaps: Singles, u: Singles, c: Singles, d: Singles) -> None:
        self._ridge, self._overlaps, self.u, self.c, self._d = ridge, overlaps, u, c, d
        self._sizes = np.vecdot(c, c)
        self.gains: Singles = self._sizes / d  # of adding each

    def swaps(self) -> Singles:
        """`(feature, chosen)`: the net gain if one takes the other's place."""
        ridge, u = self._ridge, self.u
        moved = u * u / ridge._pivots
        crossed = np.dot(self.c, 2 * ridge.weights.T / ridge._pivots) * u
        net: Singles = (crossed + self._sizes[:, None] + moved * ridge.losses) / (
            moved + self._d[:, None]
        )
        net -= ridge.losses
        return net

    def swaps_with(self, places: Integers) -> Singles:
        """The same for just one chosen feature each."""
        ridge, u = self._ridge, self.u[np.arange(len(places)), places]
        pivots, losses = ridge._pivots[places], ridge.losses[places]
        moved, crossed = u * u / pivots, 2 * np.vecdot(self.c, ridge.weights[places]) / pivots * u
        net: Singles = (crossed + self._sizes + moved * losses) / (moved + self._d) - losses
        return net

    def swap_together(self, rows: list[int], gram: Singles, places: list[int]) -> float:
        """The net gain if the features in `rows`, with this `gram`, take all these places."""
        ridge, u = self._ridge, self.u[rows]
        weights, shared = ridge.weights[places], u[:, places]
        block = np.linalg.inv(ridge._inverse[np.ix_(places, places)])
        c = self.c[rows] + shared @ (block @ weights)
        d = gram - u @ self._overlaps[rows].T + shared @ block @ shared.T
        d.flat[:: len(d) + 1] += ridge._penalty
        return float(np.vdot(c, np.linalg.solve(d, c)) - np.vdot(weights, block @ weights))
