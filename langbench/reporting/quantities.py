"""What a report knows of a metric from its name: how to say it, its bounds, and what guessing scores."""

import math
import re
from collections.abc import Sequence
from functools import cache

TWIN = "saturated_"  # a twin's metrics are its model's, behind a prefix
WORDS = {
    "solved": "share of strings solved",
    "kl_per_token": "KL per token",
    "kl_per_string": "KL per string",
    "kl": "KL per token",
    "cross_entropy": "cross-entropy",
    "max_tv": "largest total variation",
    "illegal_mass": "probability of illegal symbols",
    "member_recall": "share of members accepted",
    "nonmember_rejection": "share of non-members rejected",
    "rejection": "share of non-members rejected",
    "recognition": "recognition accuracy",
    "next_set_accuracy": "next-set accuracy",
    "next_set": "share of next sets right",
    "per_answer_accuracy": "share of answers right",
    "answer": "share of answers right",
    "scaled_accuracy": "accuracy above chance",
}
CHANCE = {
    **dict.fromkeys(("reach", "solved", "scaled_accuracy"), 0.0),
    **dict.fromkeys(("recognition_accuracy", "wrong_answer_accuracy", "one_edit_accuracy", "near_miss_accuracy"), 0.5),
}
NEAR = 0.05  # of the way from chance to 1, within which a seed has all or nothing
_SHARE = re.compile(
    r"(^|_)(accuracy|solved|member_recall|rejection|bracket_closing|illegal_mass|max_tv)$"
    r"|(^|_)(accuracy|recognition|rejection|next_set|answer)_by_"
)
_POSITIVE = re.compile(r"(^|_)(kl_|reach$|entropy$|perplexity$|first_failing_length$)")


def in_words(metric: str) -> str:
    """The metric's name as a sentence would have it."""
    own = metric.removeprefix(TWIN)
    words = WORDS.get(own, own.replace("_", " "))
    return words if own == metric else f"{words} with saturated gates"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def with_unit(metric: str) -> str:
    """For an axis or a table's title."""
    return capitalised(in_words(metric)) + (", in nats" if is_kl(metric) else "")


def is_kl(metric: str) -> bool:
    return "kl" in metric.split("_")


@cache
def bounds(metric: str) -> tuple[float, float]:
    """The least and the greatest value that the metric can have."""
    if metric.endswith("scaled_accuracy"):  # it is negative below chance
        return -math.inf, 1.0
    if _SHARE.search(metric):
        return 0.0, 1.0
    return (0.0 if _POSITIVE.search(metric) else -math.inf), math.inf


def chance(metric: str) -> float | None:
    """What guessing scores, where that is the same on every language."""
    return CHANCE.get(metric.removeprefix(TWIN))


def all_or_nothing(metric: str, values: Sequence[float]) -> list[bool] | None:
    """For a share of which each seed has nearly all or about what guessing gets, which have all; else None."""
    level = chance(metric)
    if level is None or bounds(metric)[1] != 1:
        return None
    shares = [(value - level) / (1 - level) for value in values]
    is_binary = all(abs(share) <= NEAR or share >= 1 - NEAR for share in shares)
    return [share > NEAR for share in shares] if is_binary else None
