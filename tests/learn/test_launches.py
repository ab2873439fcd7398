"""The number of operations that a GPU would launch."""

from benchmarks.launches import calls_for_gram, calls_per_round


def test_a_boosting_round_takes_as_many_calls_for_eight_problems_as_for_one():
    assert calls_per_round(8) <= 1.2 * calls_per_round(1) < 150


def test_a_large_kernel_matrix_takes_few_calls():
    assert calls_for_gram() < 100
