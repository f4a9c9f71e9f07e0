"""The peers' side of linalg.cpp, for peers.py: NVIDIA's libraries through PyTorch, or OpenBLAS through SciPy."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy


def _sparse_rows(kind: str, n: int) -> tuple[Any, Any]:
    """The rows and columns of linalg.cpp's triplets."""
    if kind == "stencil":
        rows = numpy.repeat(numpy.arange(n**3), 7)
        return rows, (rows + numpy.tile([0, 1, -1, n, -n, n * n, -n * n], n**3)) % n**3
    k = numpy.arange(16 * n)
    return ((k * 0.6180339887498949 % 1) ** 4 * n).astype("int64"), (k * k % 1000003 * 7919 + k) % n


def _product(peer: Any, kind: str, dtype: str, n: int) -> Callable[[], object]:
    rows, cols = _sparse_rows(kind, n)
    size, xp = n**3 if kind == "stencil" else n, peer.library
    x, values = peer.values((size,), dtype), peer.values((len(rows),), dtype)
    if peer.on_gpu:
        a = xp.sparse_coo_tensor(peer.place(numpy.stack([rows, cols])), values, (size, size)).coalesce().to_sparse_csr()
        a = xp.sparse_csr_tensor(a.crow_indices().int(), a.col_indices().int(), a.values(), a.shape)
    else:
        a = importlib.import_module("scipy.sparse").csr_array(
            (values, (rows.astype("i"), cols.astype("i"))), (size, size)
        )
    return lambda: a @ x


def linalg_call(peer: Any, kind: str, dtype: str, sizes: list[int]) -> Callable[[], object] | None:
    xp, n = peer.library, sizes[-1]
    if kind in ("stencil", "graph"):
        return _product(peer, kind, dtype, n)
    if kind == "fft":
        z = peer.values(tuple(sizes)) + 1j * peer.values(tuple(sizes))
        return lambda: xp.fft.fftn(z, None, tuple(range(1, len(sizes))))
    if kind == "solves":
        batch, sides = peer.values((sizes[0], n, n), dtype), peer.values((sizes[0], n, 1), dtype)
        return lambda: xp.linalg.solve(batch, sides)
    a = peer.values((n, n), dtype)
    even = a + a.T
    definite = even + peer.place(numpy.eye(n, dtype=dtype)) * (2 * n)
    if peer.on_gpu:
        calls = {
            "cholesky": lambda: xp.linalg.cholesky(definite),
            "lu": lambda: xp.linalg.lu_factor(a),
            "qr": lambda: xp.geqrf(a),
            "eigh": lambda: xp.linalg.eigh(even),
            "svd": lambda: xp.linalg.svd(a),
        }
    else:
        linalg = importlib.import_module("scipy.linalg")
        calls = {
            "cholesky": lambda: linalg.cholesky(definite, lower=True),
            "lu": lambda: linalg.lu_factor(a),
            "qr": lambda: linalg.qr(a, mode="r"),
            "eigh": lambda: xp.linalg.eigh(even),
            "svd": lambda: xp.linalg.svd(a),
        }
    return calls.get(kind)
