"""The bank of features, and the few that are chosen from it to fit the targets by ridge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.gp.pooled.candidates import Candidate

# Beside a feature's variance, which is about 1.
PENALTY = 0.07
# A swap must gain this share of what the feature that leaves was worth.
_SWAP_MARGIN = 0.02


class Ridge:
    """The fit of `targets` on the `chosen` features, and what any other would add to it.

    Both are centred, weighted rows. Let A be the inverse of the chosen features' penalised Gram
    matrix, g a new feature f's products with them, u = g A, and c f's product with the residual.
    Adding f lowers the error by |c|^2 / d, where d = |f|^2 - u.g + penalty.
    """

    def __init__(self, chosen: Singles, targets: Singles) -> None:
        self.basis, self._n_targets = np.vstack([targets, chosen]), len(targets)
        rows = chosen.astype(np.float64)
        inverse = np.linalg.inv(rows @ rows.T + PENALTY * np.eye(len(rows)))
        self._inverse = inverse.astype(np.float32)
        self._weights = (inverse @ (rows @ targets.T)).astype(np.float32)
        self._pivots = self._inverse.diagonal().copy()
        self.losses = (self._weights**2).sum(axis=1) / self._pivots  # if each were removed
        self.explained = float((self._weights * (rows @ targets.T)).sum())

    def gains(self, products: Singles, squares: Singles, is_swap: bool = False) -> Singles:
        """From features' `products` with `basis`, the gain of adding each: `(feature, 1)`.

        For a swap, the gain once each chosen feature has gone: `(feature, chosen)`.
        """
        overlaps = products[:, self._n_targets :]
        c = products[:, : self._n_targets] - overlaps @ self._weights
        u = overlaps @ self._inverse
        # Not einsum: with nothing chosen yet, it reads uninitialised memory and may give NaN.
        d = np.maximum(squares - np.vecdot(u, overlaps), 0)[:, None] + PENALTY
        size = np.einsum("ij,ij->i", c, c)[:, None]
        gains: Singles = size / d
        if is_swap:
            # Removing feature i moves c by u_i w_i / A_ii, and d by u_i^2 / A_ii.
            moved = u * u / self._pivots
            crossed = np.dot(c, 2 * self._weights.T / self._pivots) * u
            gains = (crossed + size + moved * self.losses) / (moved + d)
        return gains


class Entries(NamedTuple):
    """Features on their way into the bank. `worth` discounts the gains of long equations."""

    candidates: Sequence[Candidate]
    values: Singles
    worth: Singles


class Bank:
    """As many features as it is first given. Later ones take the places of the weakest."""

    def __init__(self, targets: Singles, n_chosen: int, entries: Sequence[Entries]) -> None:
        self._targets = targets
        self.candidates = [candidate for part in entries for candidate in part.candidates]
        size = len(self.candidates)
        self.values = np.zeros((size, targets.shape[1]), np.float32)
        self._products = np.zeros((size, len(targets) + n_chosen), np.float32)
        self._squares, self._worth = np.zeros((2, size), np.float32)
        self.chosen: list[int] = []
        self.ridge = Ridge(self.values[:0], targets)
        self.store(entries, np.arange(size))

    def store(self, entries: Sequence[Entries], places: NDArray[np.intp]) -> None:
        """Put `entries` in the first of `places`, as far as those go."""
        for candidates, values, worth in entries:
            own, places = places[: len(values)], places[len(values) :]
            rows = values[: len(own)]
            self.values[own], self._worth[own] = rows, worth[: len(own)]
            self._squares[own] = np.vecdot(rows, rows)
            self._products[own, : len(self.ridge.basis)] = rows @ self.ridge.basis.T
            for place, candidate in zip(own.tolist(), candidates, strict=False):
                self.candidates[place] = candidate

    def merits(self, values: Singles, worth: Singles, is_swap: bool) -> Singles:
        """What each of these new features would gain, added or in its best swap."""
        squares = np.vecdot(values, values)
        merits = self._merits(values @ self.ridge.basis.T, squares, worth, is_swap)
        best: Singles = merits.max(axis=1)
        return best

    def ranking(self) -> NDArray[np.intp]:
        """The places of the features that are not chosen, the most useful first."""
        order = np.argsort(-self._own_merits(is_swap=False)[:, 0], kind="stable")
        return order[~np.isin(order, self.chosen)]

    def add_best(self) -> bool:
        merits = self._own_merits(is_swap=False)[:, 0]
        place = int(merits.argmax())
        return bool(merits[place] > 0) and self._choose(len(self.chosen), place)

    def swap_best(self) -> bool:
        if not self.chosen:
            return False
        merits = self._own_merits(is_swap=True)
        place, position = divmod(int(merits.argmax()), len(self.chosen))
        is_better = merits[place, position] > _SWAP_MARGIN * self.ridge.losses[position]
        return bool(is_better) and self._choose(position, place)

    def explained(self) -> float:
        """The share of the targets' variance that the chosen features account for."""
        return self.ridge.explained / max(float((self._targets**2).sum()), 1e-30)

    def in_order_of_use(self) -> list[Candidate]:
        """The chosen candidates, each the one that adds most to those before it."""
        places = self.chosen
        entries = Entries(
            [self.candidates[p] for p in places], self.values[places], self._worth[places]
        )
        afresh = Bank(self._targets, len(places), [entries])
        while len(afresh.chosen) < len(places) and afresh.add_best():
            pass
        return [afresh.candidates[place] for place in afresh.chosen]

    def _merits(
        self, products: Singles, squares: Singles, worth: Singles, is_swap: bool
    ) -> Singles:
        merits = self.ridge.gains(products, squares, is_swap)
        merits *= worth[:, None]
        if is_swap:
            merits -= self.ridge.losses * self._worth[self.chosen]
        merits[squares == 0] = -np.inf
        return merits

    def _own_merits(self, is_swap: bool) -> Singles:
        products = self._products[:, : len(self.ridge.basis)]
        merits = self._merits(products, self._squares, self._worth, is_swap)
        merits[self.chosen] = -np.inf
        return merits

    def _choose(self, position: int, place: int) -> bool:
        self.chosen[position : position + 1] = [place]
        self._products[:, len(self._targets) + position] = self.values @ self.values[place]
        self.ridge = Ridge(self.values[self.chosen], self._targets)
        return True
