import pytest
from numpy.testing import assert_array_equal

import pycleat as xp


def test_a_program_writes_an_array_and_no_value_that_came_from_it():
    source = "__kernel void add(__global int* x, int k, __local int* unused) { x[get_global_id(0)] += k; }"
    x = xp.arange(4, dtype=xp.int32)
    doubled = x * 2
    xp.Program(source).kernel("add")(2, None, x[1:], 10, xp.Local(1, xp.int32))
    assert_array_equal(x, [0, 11, 12, 3])
    assert_array_equal(doubled, [0, 2, 4, 6])
    with pytest.raises(ValueError, match="parameter 'int k'"):
        xp.Program(source).kernel("add")(2, None, x, 0.5, xp.Local(1, xp.int32))
    with pytest.raises(xp.BuildError, match="oops"):
        xp.Program("oops")


def test_the_templates_take_arrays_views_and_numbers():
    x, y = xp.arange(4.0), xp.zeros(4)
    axpy = xp.ElementwiseKernel("float a, const float* x, float* y", "y[i] += a * x[i]")
    axpy(2, x[::-1], y)
    assert_array_equal(y, [6, 4, 2, 0])
    assert (
        float(xp.ReductionKernel(xp.float32, "0", "a + b", "x[i] * y[i]", "const float* x, const float* y")(x, y)) == 8
    )
    xp.ScanKernel(xp.float32, "float* y", "y[i]", "a + b", "0", "y[i] = item")(y)
    assert_array_equal(y, [6, 10, 12, 12])
    with pytest.raises(ValueError, match="under compile"):
        xp.compile(lambda a: axpy(1, a, a))(x)
