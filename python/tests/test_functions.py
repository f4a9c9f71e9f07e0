"""Each case is one expression, which must mean the same in NumPy's namespace and in pycleat's."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycleat as xp

CASES = {
    "sums": lambda n, x: n.sum(x, axis=(0, 1), keepdims=True) + n.std(x, axis=0, correction=1),
    "running": lambda n, x: n.cumulative_prod(x, axis=1, include_initial=True),
    "quantile": lambda n, x: n.quantile(x, [0.1, 0.65], axis=0),
    "histogram": lambda n, x: n.histogram(x, 6, (-1.5, 1.5))[0],
    "cov": lambda n, x: n.cov(x, x[0], ddof=0),
    "pad": lambda n, x: n.pad(x, ((6, 1), (0, 9)), "reflect"),
    "tile": lambda n, x: n.tile(n.roll(x, (1, -9), axis=(0, 1)), (2, 1, 2)),
    "interp": lambda n, x: n.interp(x, n.sort(x[0]), x[1]),
    "convolve": lambda n, x: n.convolve(x[0, :4], x[1], "same"),
    "tensordot": lambda n, x: n.tensordot(x[None], x[:, :, None], axes=((2, 0), (1, 2))),
    "einsum": lambda n, x: n.einsum("ij,kj->ki", x * 1j, x),
    "eye": lambda n, x: n.eye(5, 7, k=1) * n.linspace(0, 1j, 7, endpoint=False),
    "clip": lambda n, x: n.clip(x, min=-1, max=x[0] ** 2),
    "solve": lambda n, x: n.linalg.solve(x @ x.T, x) + n.linalg.pinv(x).T * n.linalg.slogdet(x @ x.T).logabsdet,
    "factors": lambda n, x: n.linalg.cholesky(x @ x.T, upper=True) * n.linalg.qr(x.T).R + n.linalg.svdvals(x),
    "eigenvalues": lambda n, x: n.linalg.eigvalsh(x @ x.T) + n.sort(n.abs(n.linalg.eigvals(x @ n.exp(x.T)))),
    "norms": lambda n, x: n.linalg.vector_norm(x, axis=0, ord=-3) * n.linalg.matrix_norm(x, ord=-np.inf),
    "fft": lambda n, x: n.fft.fftshift(n.fft.rfft(x, n=8, norm="ortho")) * n.fft.fftfreq(5, d=0.5),
    "inverse": lambda n, x: n.unique_inverse(n.round(x)).inverse_indices,
    "isin": lambda n, x: n.isin(n.arange(5), n.asarray([3, 1]), invert=True),
}


@pytest.mark.parametrize("name", CASES)
def test_a_function_agrees_with_numpy(name, host):
    found, expected = CASES[name](xp, xp.asarray(host)), CASES[name](np, host)
    assert found.shape == expected.shape
    assert_allclose(found, expected, rtol=2e-5, atol=2e-6)


def test_a_convolution_agrees_with_its_windows(host):
    x, w = host.reshape(1, 7, 5), host[:3, :5].reshape(3, 5, 1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (1, 1), (0, 0))), 3, axis=1)[:, ::2]
    found = xp.nn.conv(xp.asarray(x), xp.asarray(w), strides=2, padding="same")
    assert_allclose(found, np.einsum("bict,tcf->bif", windows, w), atol=1e-5)


def test_a_generator_advances_and_follows_its_seed():
    random = xp.random.Philox(1)
    first, second = random.uniform(size=5), random.uniform(size=5)
    assert xp.all(first == xp.random.Philox(1).uniform(size=5))
    assert not xp.any(first == second)
    assert sorted(np.asarray(random.permutation(9))) == list(range(9))
    with pytest.raises(ValueError, match="from outside"):
        xp.compile(lambda x: x + random.uniform(size=5))(first)


def test_signatures_can_be_inspected():
    assert str(inspect.signature(xp.sum)) == "(x, *, axis=None, dtype=None, keepdims=False)"
