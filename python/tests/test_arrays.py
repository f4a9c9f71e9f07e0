import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycleat as xp


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex64", ">i4"])
def test_numpy_arrays_come_back_as_they_went(dtype, host):
    original = abs(3 * host).astype(dtype).T[::-1]
    x = xp.asarray(original)
    assert (x.shape, x.dtype.name) == (original.shape, original.dtype.name)
    for back in (np.asarray(x), np.from_dlpack(x), np.asarray(pickle.loads(pickle.dumps(x)))):
        assert_array_equal(back, original)


def test_python_numbers_take_the_default_types():
    assert [xp.asarray(v).dtype for v in (True, [1], [1, 2.5], 1j)] == [xp.bool, xp.int64, xp.float32, xp.complex64]
    assert np.asarray(xp.asarray([xp.asarray(1.5), 2])).tolist() == [1.5, 2]
    assert float(xp.asarray(1.5, dtype=xp.bfloat16)) == 1.5
    with pytest.raises(OverflowError):
        xp.asarray([2**63, -1])
    with pytest.raises(TypeError, match="numbers"):
        xp.asarray(["one"])


def test_types_promote_as_the_standard_says():
    small, byte, real = xp.asarray([100], dtype=xp.int8), xp.asarray([200], dtype=xp.uint8), xp.asarray([1.0])
    assert [(x.dtype, int(x)) for x in (small + small, small + byte)] == [(xp.int8, -56), (xp.int16, 300)]
    assert [x.dtype for x in (small / small, small * 0.5, real + small, real * 1j)] == [xp.float32] * 3 + [xp.complex64]
    assert bool(byte < 1000)
    with pytest.raises(OverflowError, match="int8"):
        small + 128
    with pytest.raises(TypeError, match="astype"):
        xp.astype(byte, xp.uint64) + small
    with pytest.raises(TypeError, match="in place"):
        small += 0.5


def test_division_rounds_down():
    a, b = np.array([7, -7, 7, -7]), np.array([2, 2, -2, -2])
    assert_array_equal(xp.asarray(a) // xp.asarray(b), a // b)
    assert_array_equal(a % xp.asarray(b), a % b)


def test_an_expression_is_one_kernel(host, launches):
    x = xp.asarray(host)
    launches()
    y = xp.exp(-x * x) * xp.cos(3 * x) + x[0]
    assert launches() == 0
    assert_allclose(y, np.exp(-host * host) * np.cos(3 * host) + host[0], atol=1e-6)
    assert launches() == 1


def test_a_long_loop_builds_few_kernels_and_keeps_little_memory():
    x, before = xp.zeros(1000), xp.default_device().stats()
    for _ in range(3000):
        x = x * 0.5 + 1
    after = xp.default_device().stats()
    assert float(x[0]) == 2
    assert after["builds"] - before["builds"] <= 3
    assert after["bytes_in_use"] - before["bytes_in_use"] < 20000


def test_writes_reach_views_and_nothing_else(host):
    x = xp.asarray(host)
    row, lazy, element, twin = x[1], x * 2, x[1, 0], copy.copy(x)
    row += 1
    x[0, 0], x[0, 1] = x[0, 1], x[0, 0]
    x[1:, -1] = x[:-1, -1]
    expected = host.copy()
    expected[1] += 1
    expected[0, :2] = host[0, 1::-1]
    expected[1:, -1] = expected[:-1, -1].copy()
    assert_array_equal(x, expected)
    assert_array_equal(row, expected[1])
    assert_array_equal(lazy, host * 2)
    assert_array_equal(twin, host)
    assert float(element) == host[1, 0]
    with pytest.raises(ValueError, match="cannot be written"):
        xp.broadcast_to(row, (2, 7))[0] = 1


def test_a_loop_over_rows_copies_no_whole_array():
    x = xp.reshape(xp.arange(2**22), (-1, 4))
    peak = xp.default_device().stats()["bytes_peak"]
    for i in range(1, 10):
        step = x[i] - x[i - 1]
        x[i] = x[i - 1] + 2 * step[0]
    assert xp.default_device().stats()["bytes_peak"] < peak + 2**20
    expected = np.arange(40).reshape(-1, 4)
    for i in range(1, 10):
        expected[i] = expected[i - 1] + 2 * (expected[i, 0] - expected[i - 1, 0])
    assert_array_equal(x[:10], expected)


@pytest.mark.parametrize(
    "key",
    [
        lambda m: m > 0,
        lambda m: (slice(1, None), m[0] > 0),
        lambda m: ([0, -1], None, [2, 3]),
        lambda m: (..., np.array([[1], [3]])),
        lambda m: [],
        lambda m: True,
    ],
)
def test_arrays_index_as_in_numpy(key, host):
    x = xp.asarray(host)
    assert_array_equal(x[key(x)], host[key(host)])
    x[key(x)] += 10
    host[key(host)] += 10
    assert_array_equal(x, host)


@pytest.mark.parametrize("key", [5, (0, 0, 0), [0, 9], 1.5, "0", np.array([True]), 2**70])
def test_a_bad_index_is_an_index_error_and_writes_nothing(key, host):
    x = xp.asarray(host)
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    assert_array_equal(x, host)


def test_errors_are_pythons_own_with_cleats_messages(host):
    x = xp.asarray(host)
    with pytest.raises(ValueError, match=r"matmul of \(5, 7\) and \(5, 7\)"):
        x @ x
    with pytest.raises(MemoryError, match="larger than the device"):
        xp.zeros((2**25, 2**25))
    with pytest.raises(IndexError, match="index 9"):
        xp.take(x, xp.asarray([9]), axis=0)
    with pytest.raises(xp.DeviceNotFound):
        xp.Device("no such device")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_files_pass_both_ways_between_cleat_and_numpy(version, host, tmp_path):
    for original in (host, np.asfortranarray(host.astype(">c8")), host[:0] > 0, np.int16(-3)):
        with open(tmp_path / "é.npy", "wb") as file:
            np.lib.format.write_array(file, np.asarray(original), version)
        xp.save(tmp_path / "again.npy", xp.load(tmp_path / "é.npy"))
        back = np.load(tmp_path / "again.npy")
        assert (back.shape, back.dtype.name) == (original.shape, original.dtype.name)
        assert_array_equal(back, original)
