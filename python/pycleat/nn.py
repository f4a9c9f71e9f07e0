"""Convolution, pooling, normalisation and attention. Channels come last."""

from pycleat import _core

attention = _core._attention
avg_pool = _core._avg_pool
batch_norm = _core._batch_norm
conv = _core._conv
conv_transpose = _core._conv_transpose
layer_norm = _core._layer_norm
max_pool = _core._max_pool
moments = _core._moments
rms_norm = _core._rms_norm
