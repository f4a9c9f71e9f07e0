// How keys enter the tile of the sorting network as items, and how results leave it.
#pragma once

namespace cleat::detail {

/// Defines `item_of` a key at a position in its row, and `result_of` an item. Where that is not the result after all,
/// `NEEDS_KEY` holds, and the result is the key at `POSITION_OF` the item.
inline constexpr char network_items_source[] = R"CLC(
#define GREATEST (~(ITEM)0)
#define POSITIONS 0x10000u

#if HAS_TIES || IS_PACKED
// The position is in the low bits of the item, or else in a tie, which at the end stands in for the item.
CLEAT_FUNCTION ITEM item_of(KEY key, KEY flip, uint position) {
  const ITEM ordered = ordered_key(key, flip);
  return HAS_TIES ? ordered : ordered << (4 * sizeof(ITEM)) | position;
}

#define POSITION_OF(item) ((uint)(item) % POSITIONS)
#define NEEDS_KEY(item) !GIVES_INDICES
CLEAT_FUNCTION uint result_of(ITEM item, KEY flip) { return POSITION_OF(item); }
#elif INFINITY_BITS
// Only zeros and NaNs can be equal and yet differ. The codes that NaNs leave unused make room for their positions.
#define SIGN ((KEY)((KEY)1 << (8 * sizeof(KEY) - 1)))
#define FIRST_NAN (GREATEST - (2 * POSITIONS - 1))

CLEAT_FUNCTION ITEM item_of(KEY key, KEY flip, uint position) {
  const ITEM ordered = ordered_key(key, flip), zero = (KEY)(SIGN ^ flip);
  const ITEM number = ordered + (ordered < zero ? 0 : ordered == zero ? position : POSITIONS);
  return ordered == (KEY)GREATEST ? FIRST_NAN + position : number;
}

#define POSITION_OF(item) ((item) - ((item) >= FIRST_NAN ? FIRST_NAN : (KEY)(SIGN ^ (KEY)flip)))
#define NEEDS_KEY(item) (POSITION_OF(item) < POSITIONS)

CLEAT_FUNCTION KEY result_of(ITEM item, KEY flip) {
  const KEY ordered = (item < (KEY)(SIGN ^ flip) ? item : item - POSITIONS) ^ flip;
  return ordered >= SIGN ? ordered - SIGN : SIGN | (SIGN - ordered);
}
#else
CLEAT_FUNCTION ITEM item_of(KEY key, KEY flip, uint position) { return ordered_key(key, flip); }
#define POSITION_OF(item) 0
#define NEEDS_KEY(item) false
CLEAT_FUNCTION KEY result_of(ITEM item, KEY flip) { return (KEY)item ^ flip; }
#endif
)CLC";

/// The GPU shape: neighbouring work-items take neighbouring keys.
inline constexpr char network_grouped_source[] = R"CLC(
#define FOR_BATCHES(first) for (int first = get_local_id(0); first < SLOTS; first += CLEAT_GROUP * CLEAT_ITEMS)
#define IS_KEY(s) (COLUMN(s) < (int)length && (s) >> BITS < rows)
#define FIND_ROWS()                                                                            \
  const long first_row = (long)get_group_id(0) * (SLOTS >> BITS), start = first_row * length; \
  const int rows = min((long)(SLOTS >> BITS), cleat_n - first_row)
#define ROW_START(s) (start + ((s) >> BITS) * (int)length)

CLEAT_FUNCTION void load_tile(CLEAT_PARAMS, TILE_PARAMS) {
  FIND_ROWS();
  FOR_BATCHES(first) {
    KEY key[CLEAT_ITEMS];
    FOR_ITEMS(k) {
      const int s = first + k * CLEAT_GROUP;
      key[k] = IS_KEY(s) ? x_at(ROW_START(s) + COLUMN(s)) : 0;
    }
    FOR_ITEMS(k) {
      const int s = first + k * CLEAT_GROUP;
      tile[PADDED(s)] = COLUMN(s) < (int)length ? item_of(key[k], flip, COLUMN(s)) : GREATEST;
      WITH_TIES(ties[PADDED(s)] = COLUMN(s));
    }
  }
}

CLEAT_FUNCTION void store_tile(CLEAT_PARAMS, TILE_PARAMS) {
  FIND_ROWS();
  FOR_BATCHES(first) FOR_ITEMS(k) {
    const int s = first + k * CLEAT_GROUP;
    if (IS_KEY(s)) {
      const ITEM item = HAS_TIES ? ties[PADDED(s)] : tile[PADDED(s)];
      out_type result = result_of(item, flip);
      if (NEEDS_KEY(item)) result = x_at(ROW_START(s) + (uint)POSITION_OF(item));
      out_at(ROW_START(s) + COLUMN(s)) = result;
    }
  }
}
)CLC";

/// The CPU shape: rows are read and written in vectors along them, and a square of those is transposed in registers.
inline constexpr char network_serial_source[] = R"CLC(
#define FOR_LANES(lane) _Pragma("unroll") for (int lane = 0; lane < LANES; ++lane)
#define FOR_COLUMNS(c)                                                                              \
  _Pragma("clang loop vectorize(assume_safety) vectorize_width(8) interleave_count(1) unroll(disable)") \
  for (int c = 0; c < columns; ++c)

#ifndef __clang__
#define EVENS(a, b) (slot)(a.even, b.even)
#define ODDS(a, b) (slot)(a.odd, b.odd)
#elif LANES == 8
#define EVENS(a, b) __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14)
#define ODDS(a, b) __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15)
#else
#define EVENS(a, b) __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30)
#define ODDS(a, b) __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31)
#endif

CLEAT_FUNCTION void transpose(slot* square) {
#pragma unroll
  for (int turn = 1; turn < LANES; turn *= 2) {
    slot next[LANES];
#pragma unroll
    for (int k = 0; k < LANES / 2; ++k) {
      next[k] = EVENS(square[2 * k], square[2 * k + 1]);
      next[k + LANES / 2] = ODDS(square[2 * k], square[2 * k + 1]);
    }
    FOR_LANES(k) square[k] = next[k];
  }
}

// Each lane takes a stretch of the rows, and each turn up to STRETCH of its slots.
#define STRETCH 64
#define LANE_ROW(s, lane) (((long)get_group_id(0) * LANES + (lane)) * (SLOTS >> BITS) + ((s) >> BITS))
#define FOR_PIECES(s) for (int s = 0; s < STRETCH; s += 1 << BITS)

CLEAT_FUNCTION void load_tile(CLEAT_PARAMS, TILE_PARAMS) {
  for (int first = 0; first < SLOTS; first += STRETCH) {
    const int column = COLUMN(first);
    slot along[LANES][STRETCH / LANES];
    for (int lane = 0; lane < LANES && column < length; ++lane) {
      for (int k = 0; k < STRETCH / LANES; ++k) along[lane][k] = GREATEST;
      FOR_PIECES(s) {
        const long row = LANE_ROW(first + s, lane), at = row * length + column;
        const int columns = row < cleat_n ? min((long)STRETCH, length - column) : 0;
        FOR_COLUMNS(c) ((ITEM*)along[lane])[s + c] = item_of(x_at(at + c), flip, column + c);
      }
    }
    for (int s = 0; s < STRETCH; s += LANES) {
      slot square[LANES];
      FOR_LANES(k) square[k] = column < length ? along[k][s / LANES] : (slot)(GREATEST);
      transpose(square);
      FOR_LANES(k) {
        tile[PADDED(first + s + k)] = square[k];
        WITH_TIES(ties[PADDED(first + s + k)] = (slot)(COLUMN(first + s + k)));
      }
    }
  }
}

CLEAT_FUNCTION void store_tile(CLEAT_PARAMS, TILE_PARAMS) {
  for (int first = 0; first < SLOTS; first += STRETCH) {
    const int column = COLUMN(first);
    if (column >= length) continue;
    slot along[LANES][STRETCH / LANES];
    for (int s = 0; s < STRETCH; s += LANES) {
      slot square[LANES];
      FOR_LANES(k) square[k] = (HAS_TIES ? ties : tile)[PADDED(first + s + k)];
      transpose(square);
      FOR_LANES(k) along[k][s / LANES] = square[k];
    }
    for (int lane = 0; lane < LANES; ++lane) FOR_PIECES(s) {
      const long row = LANE_ROW(first + s, lane), start = row * length;
      const int columns = row < cleat_n ? min((long)STRETCH, length - column) : 0;
      const ITEM* item = (ITEM*)along[lane] + s;
      int needs_keys = 0;
      FOR_COLUMNS(c) {
        out_at(start + column + c) = result_of(item[c], flip);
        needs_keys |= NEEDS_KEY(item[c]);
      }
      for (int c = 0; c < (needs_keys ? columns : 0); ++c)
        if (NEEDS_KEY(item[c])) out_at(start + column + c) = x_at(start + (uint)POSITION_OF(item[c]));
    }
  }
}
)CLC";

}  // namespace cleat::detail
