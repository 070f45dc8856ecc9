// Moves ROMix's 128-byte blocks between registers and the scratchpad.
//
// Memory delivers a whole line for any part that is asked for, so each block is stored as one
// contiguous line. The ROWS hashes of a work-group share a region, in which entry e of row r is
// line e * ROWS + r. Registers hold blocks the other way round, a word of each hash side by side,
// and so every transfer is a transposition: through local memory on a GPU, and by shuffling vectors
// on a CPU, where GROUP is 1.

#define ROWS (GROUP * LANES)

#if GROUP > 1
typedef uint4 piece;
#define PIECES 8
#else
typedef word piece;
#define PIECES (32 / LANES)
#endif

INLINE __global piece *line_of(__global piece *pad, uint entry, uint row)
{
    return pad + (size_t)entry * (ROWS * PIECES) + row * PIECES;
}

#if GROUP > 1

#include "lib/tile.cl"

#else

#include "lib/transpose.cl"

typedef uint tile;  // Unused.

INLINE void settle(void) {}

INLINE void store_block(__global piece *pad, __local tile *tile, uint entry, const word x[32])
{
    UNROLLED for (int part = 0; part < PIECES; part++) {
        word square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = x[part * LANES + i];
        transpose(square);
        UNROLLED for (int row = 0; row < ROWS; row++) line_of(pad, entry, row)[part] = square[row];
    }
}

INLINE void load_block(__global piece *pad, __local tile *tile, word entry, word x[32])
{
    lanes entries = {entry};
    UNROLLED for (int part = 0; part < PIECES; part++) {
        UNROLLED for (int row = 0; row < ROWS; row++)
            x[part * LANES + row] = line_of(pad, entries.lane[row], row)[part];
        transpose(x + part * LANES);
    }
}

#endif
