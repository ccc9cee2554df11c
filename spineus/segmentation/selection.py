"""Choosing features: the Fisher score, and floating forward selection (Berton 2016, 2.2-2.3)."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from spineus.arrays import Array
from spineus.steps import Progress, Steps, in_background

Subset = tuple[int, ...]
NO_GAIN = 0.001  # in classification rate: a smaller change is not significant


def fisher_score(values: Array, classes: Array) -> float:
    """`Σ n_c (μ_c - μ)² / Σ n_c var_c`: the variance between classes over that within them."""
    groups = [values[classes == each].astype(float) for each in np.unique(classes)]
    between = sum(len(group) * (group.mean() - values.mean()) ** 2 for group in groups)
    within = sum(len(group) * group.var() for group in groups)
    return float(between / max(within, 1e-12))


def floating_selection(count: int, utility: Callable[[Subset], float]) -> Steps[list[Subset]]:
    """The best subset that SFFS (Pudil 1994) finds of each size, from 1 to `count`.

    After each feature that it adds, it takes features out again for as long as that gives a
    smaller subset better than any seen before.
    """
    utility = cache(utility)
    best: dict[int, Subset] = {}
    chosen: Subset = ()

    def best_of(subsets: list[Subset]) -> Steps[Subset]:
        for subset in subsets:
            selecting = Progress(len(best) / count, "Selecting features")
            yield from in_background(partial(utility, subset), selecting)
        return max(subsets, key=utility)

    def improves(subset: Subset) -> bool:
        return len(subset) not in best or utility(subset) > utility(best[len(subset)])

    while len(chosen) < count:
        added = [tuple(sorted({*chosen, new})) for new in range(count) if new not in chosen]
        chosen = yield from best_of(added)
        if improves(chosen):
            best[len(chosen)] = chosen
        while len(chosen) > 2:
            fewer = yield from best_of([tuple(f for f in chosen if f != out) for out in chosen])
            if not improves(fewer):
                break
            best[len(fewer)] = chosen = fewer
    return [best[size] for size in sorted(best)]


def sufficient_size(utilities: list[float]) -> int:
    """The fewest features beyond which the utility gains nothing significant."""
    return 1 + int(np.argmax(np.array(utilities) >= max(utilities) - NO_GAIN))
