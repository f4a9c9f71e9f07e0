"""Random arrays, the same as those of C++'s Philox with the same seed and stream."""

from pycleat import _core
from pycleat._core import Array, Device, DType
from pycleat._creation import Shape
from pycleat._dtypes import float32, int64


class Philox:
    """A stream of random numbers.

    In a compiled function, make one from a `state` that is an argument, and return its `state` afterwards.
    """

    def __init__(self, seed: int | Array, stream: int = 0, *, device: Device | None = None) -> None:
        self.state = (
            _core.astype(seed, seed.dtype) if isinstance(seed, Array) else _core._random_state(seed, stream, device)
        )

    def _advanced(self, drawn: tuple[Array, Array]) -> Array:
        # A write, so that a function under compile cannot draw from a generator outside it.
        self.state[...] = drawn[1]
        return drawn[0]

    def uniform(self, low: float = 0, high: float = 1, size: Shape = (), dtype: DType = float32) -> Array:
        return self._advanced(_core._random_uniform(self.state, size, dtype, low, high))

    def normal(self, loc: float = 0, scale: float = 1, size: Shape = (), dtype: DType = float32) -> Array:
        return self._advanced(_core._random_normal(self.state, size, dtype, loc, scale))

    def integers(self, low: int, high: int, size: Shape = (), dtype: DType = int64) -> Array:
        return self._advanced(_core._random_integers(self.state, size, dtype, low, high))

    def choice(self, a: int | Array, size: Shape = (), replace: bool = True, p: Array | None = None) -> Array:
        count = len(a) if isinstance(a, Array) else a
        indices = self._advanced(_core._random_choice(self.state, count, size, replace, p))
        return _core.take(a, indices, axis=0) if isinstance(a, Array) else indices

    def permutation(self, x: int | Array) -> Array:
        return self.choice(x, len(x) if isinstance(x, Array) else x, replace=False)
