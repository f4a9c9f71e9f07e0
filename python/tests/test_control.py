import numpy as np
import pytest

import pycleat as xp


def test_scan_carries_containers_and_has_a_gradient(host):
    def total(rate):
        last, rows = xp.scan(lambda own, x: ({"sum": own["sum"] * rate + x}, own["sum"]), {"sum": xp.zeros(7)}, host)
        assert rows.shape == (5, 7)
        return xp.sum(last["sum"])

    value, slope = xp.value_and_grad(total)(1.0)
    assert (float(value), float(slope)) == pytest.approx((host.sum(), np.arange(4, -1, -1) @ host.sum(1)), 1e-5)
    with pytest.raises(TypeError, match="carry"):
        xp.scan(lambda own, x: ([own], x), xp.zeros(7), host)


def test_branches_and_loops_follow_the_values_of_each_call():
    @xp.compile
    def halvings(x):
        def count():
            return xp.while_loop(lambda now: now[0] > 1, lambda now: (now[0] / 2, now[1] + 1), (x, xp.zeros(())))[1]

        return xp.cond(xp.isfinite(x), count, lambda: -xp.ones(()))

    assert [float(halvings(xp.asarray(x))) for x in (1.0, 1000.0, np.inf)] == [0, 10, -1]


def test_a_custom_gradient_takes_the_place_of_the_real_one():
    rounded = xp.custom_gradient(lambda x: (xp.round(x), lambda cotangent: cotangent * x))
    assert [float(each) for each in xp.value_and_grad(lambda x: 3 * rounded(x))(1.25)] == [3, 3.75]
