"""The standard's functions of sets. Each NaN is distinct."""

from typing import NamedTuple

from pycleat import _core
from pycleat._composed import as_arrays, cumulative_sum, diff, nonzero, searchsorted
from pycleat._core import Array, argsort, concat, full, reshape
from pycleat._dtypes import int64, isdtype

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class _Runs:
    """The runs of equal elements in a stable sort."""

    def __init__(self, x: Array) -> None:
        flat = reshape(x, (x.size,))
        if isdtype(x.dtype, "complex floating"):
            by_imag = argsort(_core.imag(flat))
            self.order = by_imag[argsort(_core.real(flat)[by_imag])]
        else:
            self.order = argsort(flat)
        ordered = flat[self.order]
        self.is_first = concat([full(min(x.size, 1), True, device=x.device), ordered[1:] != ordered[:-1]])
        (self.starts,) = nonzero(self.is_first)
        self.values, self.shape = ordered[self.starts], x.shape

    def counts(self) -> Array:
        return diff(self.starts, append=full(1, self.order.size, device=self.order.device))

    def inverse(self) -> Array:
        places = full(self.order.size, 0, dtype=int64, device=self.order.device)
        places[self.order] = cumulative_sum(self.is_first) - 1
        return reshape(places, self.shape)


def unique_values(x: Array, /) -> Array:
    return _Runs(x).values


def unique_counts(x: Array, /) -> UniqueCountsResult:
    runs = _Runs(x)
    return UniqueCountsResult(runs.values, runs.counts())


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    runs = _Runs(x)
    return UniqueInverseResult(runs.values, runs.inverse())


def unique_all(x: Array, /) -> UniqueAllResult:
    runs = _Runs(x)
    return UniqueAllResult(runs.values, runs.order[runs.starts], runs.inverse(), runs.counts())


def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    wanted, among = as_arrays(x1, x2)
    ordered = _core.sort(reshape(among, (among.size,)))
    is_found = (searchsorted(ordered, wanted) != searchsorted(ordered, wanted, side="right")) & (wanted == wanted)
    return ~is_found if invert else is_found
