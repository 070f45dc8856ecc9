// Moves ROMix's 128-byte blocks between registers and the scratchpad.
//
// Memory delivers a whole line for any part that is asked for, so each block is stored as one
// contiguous line. The ROWS hashes of a work-group share a region, in which entry e of row r is
// line e * ROWS + r. Registers hold blocks the other way round, a word of each hash side by side,
// and so every transfer is a transposition:
//
// - A GPU passes blocks through local memory. Teams of eight neighbours move one line per access,
//   16 bytes each; a work-item that moves its own line alone costs eight transactions for one.
// - A CPU (GROUP is 1) shuffles vectors.

#define ROWS (GROUP * LANES)

INLINE uint4 pack(const uint *x) { return (uint4)(x[0], x[1], x[2], x[3]); }
INLINE void unpack(uint *x, uint4 v) { x[0] = v.x, x[1] = v.y, x[2] = v.z, x[3] = v.w; }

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

typedef struct {
    uint4 rows[GROUP][PIECES + 1];  // The ninth keeps rows and columns free of bank conflicts.
#ifdef STAGGERED
    uint4 kept[GROUP][PIECES + 1];
#endif
    uint entries[GROUP];
} tile;

#if NVIDIA >= 8
// Straight into local memory, past the registers and the L1 cache, and without waiting.
INLINE void start_copy(__local uint4 *to, __global const uint4 *from)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(size_t)to), "l"(from));
}
#define AWAIT_COPIES() asm volatile("cp.async.wait_all;" ::: "memory")
// Waits only for those that were started before its previous use.
#define AWAIT_EARLIER_COPIES() \
    asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory")
#else
INLINE void start_copy(__local uint4 *to, __global const uint4 *from) { *to = *from; }
#define AWAIT_COPIES()
#define AWAIT_EARLIER_COPIES()
#endif

INLINE void store_block(__global piece *pad, __local tile *tile, uint entry, const word x[32])
{
    uint me = get_local_id(0), team = me & ~7u, part = me & 7u;
    UNROLLED for (int i = 0; i < PIECES; i++) tile->rows[me][i] = pack(x + 4 * i);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < 8; i++)
        line_of(pad, entry, team + i)[part] = tile->rows[team + i][part];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void load_block(__global piece *pad, __local tile *tile, word entry, word x[32])
{
    uint me = get_local_id(0), team = me & ~7u, part = me & 7u, entries[8];
    tile->entries[me] = entry;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < 8; i++) entries[i] = tile->entries[team + i];
    UNROLLED for (int i = 0; i < 8; i++)
        start_copy(&tile->rows[team + i][part], line_of(pad, entries[i], team + i) + part);
    AWAIT_COPIES();
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < PIECES; i++) unpack(x + 4 * i, tile->rows[me][i]);
}

// One work-item's own line, for when its neighbours want none just now.
INLINE void request_line(__local uint4 *to, __global piece *pad, uint entry)
{
    UNROLLED for (int i = 0; i < PIECES; i++)
        start_copy(to + i, line_of(pad, entry, get_local_id(0)) + i);
}

#else

typedef uint tile;  // Unused.

// Separating even from odd elements rotates the bits of their index by one place; doing it
// log2(LANES) times exchanges the row and the column.
INLINE void transpose(word square[LANES])
{
#if LANES > 1
    UNROLLED for (int pass = 1; pass < LANES; pass *= 2) {
        word next[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            next[i] = (word)(square[2 * i].even, square[2 * i + 1].even);
            next[i + LANES / 2] = (word)(square[2 * i].odd, square[2 * i + 1].odd);
        }
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
#endif
}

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
