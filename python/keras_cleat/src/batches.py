"""Batches on their way to the device, and results on their way back."""

from collections.abc import Iterator
from typing import Any

import numpy
from keras.src import tree
from keras.src.backend.common.keras_tensor import KerasTensor
from keras.src.trainers.data_adapters import data_adapter_utils
from keras.src.trainers.epoch_iterator import EpochIterator

from keras_cleat.src import ranks, world
from keras_cleat.src.tensor import Tensor, as_array


def uploaded(batch: Any) -> Any:
    def tensor(x: Any) -> Tensor | None:
        dense = x.toarray() if data_adapter_utils.is_scipy_sparse(x) else x
        return None if x is None else Tensor(as_array(dense, meanwhile=True))

    return tree.map_structure(tensor, batch)


def on_host(outputs: Any) -> Any:
    return tree.map_structure(lambda x: None if x is None else numpy.asarray(x), outputs)


class DealtIterator(EpochIterator):
    """Gives this rank's batches, each with its share of the step."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._count_steps()

    def _count_steps(self) -> None:
        batches = self.data_adapter.num_batches
        self._num_batches = batches and -(-batches // world.communicator().size)

    def reset(self) -> None:
        super().reset()
        self._count_steps()

    def _get_iterator(self) -> Iterator[Any]:
        return ranks.dealt(super()._get_iterator())


def peek(iterator: Any) -> Any:
    """The first batch, which the epoch still gives."""
    iterator.data_adapter.on_epoch_begin()
    batch = next(iter(iterator.data_adapter.get_numpy_iterator()), None)
    iterator.reset()
    if batch is None:
        raise ValueError("cleat: the data has no samples")
    return batch


def symbolic(x: Any) -> Any:
    return None if x is None else KerasTensor(x.shape, x.dtype)


def joined(*parts: Any) -> Any:
    return None if parts[0] is None else numpy.concatenate([numpy.atleast_1d(part) for part in parts])
