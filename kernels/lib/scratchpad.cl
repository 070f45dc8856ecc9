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
INLINE void unpack(uint *x, uint4 four) { x[0] = four.x, x[1] = four.y, x[2] = four.z, x[3] = four.w; }

#if GROUP > 1

typedef uint4 piece;
#define PIECES 8

typedef struct {
    uint4 rows[GROUP][PIECES + 1];  // The ninth keeps rows and columns free of bank conflicts.
    uint entries[GROUP];
} tile;

INLINE void store_block(__global piece *pad, __local tile *tile, uint entry, const word x[32])
{
    uint me = get_local_id(0), team = me & ~7u, part = me & 7u;
    UNROLLED for (int i = 0; i < PIECES; i++) tile->rows[me][i] = pack(x + 4 * i);
    barrier(CLK_LOCAL_MEM_FENCE);
    __global piece *lines = pad + (size_t)entry * (ROWS * PIECES) + team * PIECES + part;
    UNROLLED for (int i = 0; i < 8; i++) lines[i * PIECES] = tile->rows[team + i][part];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void load_block(__global const piece *pad, __local tile *tile, word entry, word x[32])
{
    uint me = get_local_id(0), team = me & ~7u, part = me & 7u;
    tile->entries[me] = entry;
    barrier(CLK_LOCAL_MEM_FENCE);
    __global const piece *lines = pad + team * PIECES + part;
    __global const piece *from[8];
    UNROLLED for (int i = 0; i < 8; i++)
        from[i] = lines + (size_t)tile->entries[team + i] * (ROWS * PIECES) + i * PIECES;
#if NVIDIA >= 8
    // Straight into local memory, past the registers and the L1 cache: a tenth more hashes.
    UNROLLED for (int i = 0; i < 8; i++) {
        uint to = (uint)(size_t)&tile->rows[team + i][part];
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from[i]));
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
#else
    UNROLLED for (int i = 0; i < 8; i++) tile->rows[team + i][part] = *from[i];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < PIECES; i++) unpack(x + 4 * i, tile->rows[me][i]);
}

#else

typedef word piece;
#define PIECES (32 / LANES)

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
    __global piece *lines = pad + (size_t)entry * (ROWS * PIECES);
    UNROLLED for (int part = 0; part < PIECES; part++) {
        word square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = x[part * LANES + i];
        transpose(square);
        UNROLLED for (int row = 0; row < ROWS; row++) lines[row * PIECES + part] = square[row];
    }
}

INLINE void load_block(__global const piece *pad, __local tile *tile, word entry, word x[32])
{
    lanes entries = {entry};
    UNROLLED for (int part = 0; part < PIECES; part++) {
        UNROLLED for (int row = 0; row < ROWS; row++)
            x[part * LANES + row] = pad[((size_t)entries.lane[row] * ROWS + row) * PIECES + part];
        transpose(x + part * LANES);
    }
}

#endif

#if LANES == 1
// With a lookup gap, lines move rarely and not in step, so each work-item moves its own.
INLINE __global uint4 *own_line(__global piece *pad, uint entry)
{
    return (__global uint4 *)pad + ((size_t)entry * ROWS + get_local_id(0)) * 8;
}

INLINE void store_block_alone(__global piece *pad, uint entry, const word x[32])
{
    UNROLLED for (int i = 0; i < 8; i++) own_line(pad, entry)[i] = pack(x + 4 * i);
}

INLINE void load_block_alone(__global piece *pad, uint entry, word x[32])
{
    UNROLLED for (int i = 0; i < 8; i++) unpack(x + 4 * i, own_line(pad, entry)[i]);
}
#endif
