"""Calibrating a policy that stops when it has ruled out all but a few labels."""

from dataclasses import dataclass

import numpy as np

from ..conformal.ours.outcomes import label_parts
from ..conformal.ours.sets import Cutoffs
from ..conformal.scores import conformal_quantile


def support(probabilities: np.ndarray, size: int | None) -> np.ndarray:
    """While questions remain, a label is ruled out only if its probability and the model's doubt are both too low.

    The doubt is the probability that the truth is not among the `size` likeliest labels. With no `size` it is 1.
    """
    doubt = 1.0 if size is None else np.sort(probabilities)[..., :-size].sum(-1, keepdims=True)
    return np.maximum(probabilities, doubt)


def is_clear(probabilities: np.ndarray, cutoffs: Cutoffs, size: int | None) -> np.ndarray:
    """Whether at most `size` labels are left."""
    return cutoffs.sets(support(probabilities, size), probabilities).sum(-1) <= (size or 0)


def final_sets(probabilities: np.ndarray, cutoffs: Cutoffs, size: int | None) -> np.ndarray:
    """The sets of rows that have stopped. One that is not clear has no question left, so its doubt no longer counts."""
    clear = is_clear(probabilities, cutoffs, size)[..., None]
    return cutoffs.sets(np.where(clear, support(probabilities, size), probabilities), probabilities)


@dataclass(frozen=True)
class LabelPaths:
    """The probabilities after each step, (rows, steps + 1, labels), and the questions, (rows, steps), -1 for none."""

    probabilities: np.ndarray
    choices: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "LabelPaths":
        return LabelPaths(self.probabilities[rows], self.choices[rows])

    def calibrate(self, y: np.ndarray, size: int | None, alpha: float, per_class: bool) -> Cutoffs:
        """Cut-offs from each true label's lowest support, anywhere along its path.

        A new row's true label is then never ruled out, with probability `1 - alpha`, wherever the row stops. The paths
        do not depend on the cut-offs, so no rows need be set aside to choose the stop.
        """
        lowest = np.minimum(support(self.probabilities, size).min(1), self.probabilities[:, -1])
        true, labels = lowest[np.arange(len(y)), y], lowest.shape[1]
        parts = label_parts(y, labels, per_class)
        highest, rows = [conformal_quantile(-true[part], alpha) for part in parts], [len(part) for part in parts]
        return Cutoffs.of(np.resize(highest, labels), np.resize(rows, labels))

    def stop(self, cutoffs: Cutoffs, size: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's first set that is clear, or else its last, and the questions it took."""
        clear = is_clear(self.probabilities, cutoffs, size)
        step = np.where(clear.any(1), clear.argmax(1), (self.choices >= 0).sum(1))
        return final_sets(self.probabilities[np.arange(len(step)), step], cutoffs, size), step
