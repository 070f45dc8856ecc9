// How ROMix's 128-byte blocks move between registers and the scratchpad.
//
// Memory delivers a whole cache line for any part that is asked for, so each block is stored as one
// contiguous line. The ROWS hashes of a work-group share a region of a buffer, in which entry e of
// the hash in row r is line e * ROWS + r.
//
// Registers hold blocks the other way round, with one word of each hash side by side, so every
// transfer is a transposition. A GPU does it through local memory (tile.cl). A CPU, where GROUP is
// 1, does it by shuffling vectors (transpose.cl). On either, ROMix calls `store_block`,
// `load_block` and `scratchpad_barrier`.

#define ROWS (GROUP * LANES)

// A piece is as much of a line as a work-item moves in one access, and a line has PIECES of them.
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

// A CPU needs neither a tile nor a barrier. These stand-ins let ROMix be written once.
typedef uint tile;
INLINE void scratchpad_barrier(void) {}

// Stores the block of every lane as the same entry of that lane's scratchpad.
INLINE void store_block(__global piece *pad, __local tile *tile, uint entry, const word x[32])
{
    UNROLLED for (int part = 0; part < PIECES; part++) {
        word square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = x[part * LANES + i];
        transpose(square);
        UNROLLED for (int row = 0; row < ROWS; row++) line_of(pad, entry, row)[part] = square[row];
    }
}

// Loads a block for every lane. Each lane of `entry` may name a different entry.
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
