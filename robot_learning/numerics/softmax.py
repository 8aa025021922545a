"""Shares from log weights."""

from math import exp

import numpy as np

MOST_PLAIN_SCORES = 48


def softmax(scores: list[float], top: float) -> list[float]:
    """Turn log weights, of which `top` is the greatest, into shares."""
    if len(scores) > MOST_PLAIN_SCORES:
        weights = np.exp(np.array(scores) - top)
        return (weights / weights.sum()).tolist()
    # For a short list, plain loops beat NumPy.
    total, shares = 0.0, []
    for score in scores:
        total += exp(score - top)
    for score in scores:
        shares.append(exp(score - top) / total)
    return shares
