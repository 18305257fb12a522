"""Means with standard errors, in constant memory."""

import math
from dataclasses import dataclass

import numpy as np

from langbench import Score


@dataclass(frozen=True)
class Ratio:
    """Σx / Σw over independent strings. Tokens of one string are not independent, so the string is the unit."""

    n: int = 0
    x: float = 0.0
    w: float = 0.0
    xx: float = 0.0
    xw: float = 0.0
    ww: float = 0.0

    def add(self, values: np.ndarray, weights: np.ndarray | None = None) -> "Ratio":
        x = values.astype(np.float64)
        w = np.ones(len(x)) if weights is None else weights.astype(np.float64)
        with np.errstate(over="ignore"):
            terms = zip((self.x, self.w, self.xx, self.xw, self.ww), (x, w, x * x, x * w, w * w), strict=True)
            return Ratio(self.n + len(x), *(total + float(term.sum()) for total, term in terms))

    def score(self, if_empty: str = "there are no strings") -> Score:
        """The standard error is the delta method's, which for equal weights is that of a mean."""
        if self.n == 0:
            return Score(None, reason=if_empty)
        mean = self.x / self.w
        squares = self.xx - 2 * mean * self.xw + mean * mean * self.ww
        if self.n == 1 or not math.isfinite(squares):
            return Score(mean, n=self.n)
        return Score(mean, math.sqrt(max(squares, 0) * self.n / (self.n - 1)) / self.w, self.n)
