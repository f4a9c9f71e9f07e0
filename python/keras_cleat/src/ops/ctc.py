"""Connectionist temporal classification."""

from typing import Any

import pycleat as xp
from keras_cleat.src.tensor import as_array, counting, floats
from pycleat import Array
from pycleat._formulas import widened

_NEVER = -1e30  # the logarithm of a chance of 0, which stays finite so that its gradient does


def ctc_loss(target: Any, output: Any, target_length: Any, output_length: Any, mask_index: int = 0) -> Array:
    labels, lengths, frames = (as_array(x, xp.int32) for x in (target, target_length, output_length))
    logs = xp.log_softmax(widened(floats(output)))
    batch, steps, _ = logs.shape
    # The states are the labels, with a blank before, between and after them.
    states = counting(2 * labels.shape[1] + 1)
    is_label = (states % 2 == 1) & (states < 2 * lengths[:, None])
    symbols = xp.where(is_label, xp.take(xp.pad(labels, [(0, 0), (0, 1)]), states // 2, axis=1), mask_index)

    def earlier(x: Array, distance: int, filler: float) -> Array:
        return xp.pad(x, [(0, 0), (distance, 0)], constant_values=filler)[:, : len(states)]

    may_skip = is_label & (symbols != earlier(symbols, 2, -1))

    def turn(paths: Array, given: tuple[Array, Array]) -> tuple[Array, None]:
        ways = xp.stack([paths, earlier(paths, 1, _NEVER), xp.where(may_skip, earlier(paths, 2, _NEVER), _NEVER)])
        return xp.where(given[0] < frames[:, None], xp.logsumexp(ways, axis=0) + given[1], paths), None

    start = xp.broadcast_to(xp.where(states == 0, 0.0, _NEVER), (batch, len(states)))
    emitted = xp.moveaxis(xp.take_along_axis(logs, symbols[:, None, :]), 1, 0)
    paths, _ = xp.scan(turn, start, (counting(steps), emitted))
    is_end = (states <= 2 * lengths[:, None]) & (states >= 2 * lengths[:, None] - 1)
    return -xp.logsumexp(xp.where(is_end, paths, _NEVER), axis=1)


def _greedy(logits: Array, lengths: Array, merge_repeated: bool, blank: int) -> tuple[Array, Array]:
    is_frame = counting(logits.shape[1]) < lengths[:, None]
    best = as_array(xp.argmax(logits, axis=-1))
    is_kept = is_frame & (best != blank)
    if merge_repeated:
        is_kept = is_kept & (best != xp.pad(best, [(0, 0), (1, 0)], constant_values=-1)[:, :-1])
    decoded = xp.take_along_axis(xp.where(is_kept, best, -1), xp.argsort(~is_kept))
    return decoded[None], -xp.sum(xp.where(is_frame, xp.max(logits, axis=-1), 0), axis=1, keepdims=True)


def _beam_search(logits: Array, lengths: Array, width: int, top_paths: int, blank: int) -> tuple[Array, Array]:
    """Each beam is a prefix, with the chances that it ends in a blank and in its last label."""
    batch, steps, count = logits.shape
    places, classes = counting(steps), counting(count)

    def turn(beams: list[Array], given: tuple[Array, Array]) -> tuple[list[Array], None]:
        prefixes, in_blank, in_label = beams
        logs, total = given[1][:, None, :], xp.logaddexp(in_blank, in_label)
        sizes = xp.count_nonzero(prefixes >= 0, axis=-1, keepdims=True)
        last = xp.max(xp.where(places == sizes - 1, prefixes, -1), axis=-1, keepdims=True)
        grown = xp.where(classes == blank, _NEVER, xp.where(classes == last, in_blank, total) + logs)
        stayed = in_label + xp.sum(xp.where(classes == last, logs, 0), axis=-1, keepdims=True)
        # A beam that another one grows into takes that chance, and the growth is dropped.
        stems = xp.where(places == sizes - 1, -1, prefixes)
        is_child = xp.all(prefixes[:, :, None] == stems[:, None], axis=-1) & (total > _NEVER / 2).mT
        is_same = is_child[..., None] & (classes == last)[:, None]
        stayed = xp.logaddexp(stayed, xp.max(xp.where(is_same, grown[:, :, None], _NEVER), axis=(1, 3))[..., None])
        grown = xp.where(xp.any(is_same, axis=2), _NEVER, grown)
        # The blank's column stands for staying as it is.
        blanks = xp.reshape(xp.where(classes == blank, total + logs, _NEVER), (batch, -1))
        labels = xp.reshape(xp.where(classes == blank, stayed, grown), (batch, -1))
        chosen = xp.topk(xp.logaddexp(blanks, labels), width)[1][..., None]
        parents, added = chosen // count, as_array(chosen % count)
        is_new = (places == xp.take_along_axis(sizes, parents, axis=1)) & (added != blank)
        after = [xp.where(is_new, added, xp.take_along_axis(prefixes, parents, axis=1))]
        after += [xp.maximum(xp.take_along_axis(x[..., None], chosen, axis=1), _NEVER) for x in (blanks, labels)]
        is_frame = given[0] < lengths[:, None, None]
        return [xp.where(is_frame, new, old) for new, old in zip(after, beams, strict=True)], None

    first = xp.broadcast_to(xp.where(counting(width) == 0, 0.0, _NEVER)[:, None], (batch, width, 1))
    start = [
        xp.full((batch, width, steps), -1, dtype=xp.int32, device=first.device),
        first,
        xp.full_like(first, _NEVER),
    ]
    (prefixes, in_blank, in_label), _ = xp.scan(turn, start, (places, xp.moveaxis(xp.log_softmax(logits), 1, 0)))
    return xp.moveaxis(prefixes[:, :top_paths], 1, 0), xp.logaddexp(in_blank, in_label)[:, :top_paths, 0]


def ctc_decode(
    inputs: Any,
    sequence_lengths: Any,
    strategy: str = "greedy",
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
    mask_index: int | None = 0,
) -> tuple[Array, Array]:
    logits, lengths = widened(floats(inputs)), as_array(sequence_lengths, xp.int32)
    blank = (-1 if mask_index is None else mask_index) % logits.shape[-1]
    if strategy == "greedy":
        return _greedy(logits, lengths, merge_repeated, blank)
    if strategy == "beam_search":
        return _beam_search(logits, lengths, max(beam_width, top_paths), top_paths, blank)
    raise ValueError(f"Invalid strategy {strategy}. Supported values are 'greedy' and 'beam_search'.")
