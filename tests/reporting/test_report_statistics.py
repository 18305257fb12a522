import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from langbench.reporting.statistics import Successes, compare, compare_ranks, over_seeds

INF = math.inf
samples = st.lists(st.integers(-1000, 1000), min_size=2, max_size=8, unique=True).map(lambda xs: [x / 7 for x in xs])


def exact(*values):
    return [{"value": value, "stderr": 0.0} for value in values]


def sampled(blocks):
    return [{"value": row.mean(), "stderr": stats.sem(row), "blocks": row.tolist()} for row in np.atleast_2d(blocks)]


def ends(found):
    return pytest.approx((found.mean - found.margin, found.mean + found.margin), abs=1e-7)


@given(samples)
def test_the_interval_over_seeds_is_students(values):
    assert tuple(stats.ttest_1samp(values, 0).confidence_interval()) == ends(over_seeds(values))


@given(samples, samples)
def test_exact_rows_are_compared_as_welch_does(first, second):
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert tuple(expected) == ends(compare(exact(*first), exact(*second)))


def test_two_single_runs_are_compared_by_a_paired_t_test():
    rng = np.random.default_rng(0)
    first = rng.normal(size=20)
    second = first + 0.05 + rng.normal(size=20) / 100
    found = compare(sampled(first), sampled(second))
    assert tuple(stats.ttest_rel(first, second).confidence_interval()) == ends(found)
    assert (found.paired, found.over_seeds, found.tie) == (True, False, False)
    apart = compare(*([row | {"blocks": None} for row in sampled(side)] for side in (first, second)))
    assert (apart.paired, apart.tie) == (False, True)
    assert apart.margin == pytest.approx(1.959964 * math.hypot(stats.sem(first), stats.sem(second)))


@pytest.mark.parametrize(("seeds", "strings", "noise"), [(1, 0, 0), (0, 1, 0.1), (0.2, 1, 1), (0, 0, 1)])
def test_the_interval_covers_the_true_difference(seeds, strings, noise):
    rng, covered = np.random.default_rng(1), []
    for _ in range(500):
        shared = 5 * rng.normal(size=20)
        sides = [
            mean + shared + rng.normal(0, seeds, (n, 1)) + rng.normal(0, strings, 20) + rng.normal(0, noise, (n, 20))
            for mean, n in ((1, 3), (0, 4))
        ]
        found = compare(*([{"value": row.mean(), "blocks": row.tolist()} for row in side] for side in sides))
        covered.append(abs(found.mean - 1) <= found.margin)
    assert 0.92 <= np.mean(covered) <= (0.98 if noise < max(seeds, strings) else 1)  # noise counts twice


def test_one_seed_no_spread_and_infinity():
    assert over_seeds([0.3]).margin is None
    assert (over_seeds([0.1] * 3).mean, over_seeds([0.1] * 3).margin) == (0.1, 0)
    assert (over_seeds([1, INF]).mean, over_seeds([1, INF]).margin) == (INF, None)
    assert math.isnan(over_seeds([-INF, INF]).mean)
    assert compare(exact(1e-16, 1e-16), exact(0.0)).tie
    assert not compare(exact(1e-9, 1e-9), exact(0.0)).tie
    assert compare(exact(INF, 1), exact(INF)).tie
    assert not compare(exact(INF, 1), exact(2, 3)).tie
    assert compare(exact(1e308, 1e300), exact(0, 1)).tie


def test_an_exact_side_adds_no_error_and_old_rows_fall_back_on_their_own():
    old = [{"value": 1.0, "stderr": 0.1}] * 3
    assert compare(old, exact(0.0)).margin == pytest.approx(0.1959964)
    assert not compare(old, sampled(np.arange(20.0))).paired


@pytest.mark.parametrize("seeds", [3, 5])
def test_the_interval_for_successes_is_exact_and_always_covers(seeds):
    found = [Successes(count, seeds).interval for count in range(seeds + 1)]
    assert found == [pytest.approx(tuple(stats.binomtest(k, seeds).proportion_ci())) for k in range(seeds + 1)]
    for chance in np.linspace(0, 1, 21):
        assert stats.binom.pmf(range(seeds + 1), seeds, chance) @ [low <= chance <= high for low, high in found] >= 0.95


@given(*[st.lists(st.integers(0, 3), min_size=2, max_size=5)] * 2)
def test_ranks_are_compared_as_a_permutation_test_does(first, second):
    expected = stats.permutation_test(
        np.split(stats.rankdata(first + second), [len(first)]), lambda a, _, axis: a.sum(axis), n_resamples=INF
    )
    assert compare_ranks(first, second).p == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("wins", "losses", "seeds"), [(3, 0, 3), (5, 0, 5), (4, 1, 5)])
def test_successes_are_compared_as_fisher_does(wins, losses, seeds):
    found = compare_ranks(*([1] * count + [0] * (seeds - count) for count in (wins, losses)))
    assert found.p == pytest.approx(stats.fisher_exact([[wins, seeds - wins], [losses, seeds - losses]]).pvalue)
