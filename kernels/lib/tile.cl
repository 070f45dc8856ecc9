// A GPU's way to the scratchpad: a tile of local memory, with one line for each work-item.
//
// A work-item that moved its own line would cost eight transactions for one. So each only moves
// its line between its registers and the tile, and teams of eight neighbours move one line per
// access between the tile and the scratchpad, 16 bytes each.

#define KEPT_STRIDE (PIECES + 1)  // The ninth avoids bank conflicts.

typedef struct {
    piece lines[GROUP * PIECES];
    uint8 entries[GROUP / PIECES];  // Those that each team wants.
#ifdef DELAY  // For the staggered loop.
    piece kept[GROUP * KEPT_STRIDE], zeros[2 * PIECES];
    uint unfinished;
#endif
} __attribute__((aligned(128))) tile;

#define NO_ENTRY UINT_MAX

INLINE piece pack(const word *x) { return (piece)(x[0], x[1], x[2], x[3]); }
INLINE void unpack(word *x, piece p) { x[0] = p.x, x[1] = p.y, x[2] = p.z, x[3] = p.w; }

// Each of a team keeps its pieces in another order, in the scratchpad too. That avoids bank
// conflicts without padding, so the tile is the very image of an entry's lines.
INLINE __local piece *own_piece(__local tile *tile, uint i)
{
    uint me = get_local_id(0);
    return tile->lines + me * PIECES + (i ^ me % PIECES);
}

// Loads a piece of the line `row` rows on from `to` and from `from`, which points into entry 0.
#if NVIDIA >= 8
// Straight into local memory, past the registers and the L1 cache, and without waiting. Left to the
// compiler, each address takes up to four instructions of the unit that the mixing saturates.
INLINE void start_load(__local piece *to, __global piece *from, uint entry, uint row)
{
    asm volatile("{ .reg .u64 at; mad.wide.u32 at, %2, %3, %1;"
                 "cp.async.cg.shared.global [%0], [at], 16; }"
                 ::"r"((uint)(size_t)to + row * 128), "l"(line_of(from, 0, row)), "r"(entry),
                   "n"(ROWS * 128));
}
// Waits for all but those started within its last `recent` uses.
#define AWAIT_LOADS(recent) \
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(recent) : "memory")
#else
INLINE void start_load(__local piece *to, __global piece *from, uint entry, uint row)
{
    to[row * PIECES] = *line_of(from, entry, row);
}
#define AWAIT_LOADS(recent)
#endif

#if NVIDIA >= 9
// The copy engine spends less energy than loads and stores do, and power is what limits the rate.
INLINE void start_store(__global piece *to, __local tile *tile)
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                     "cp.async.bulk.commit_group;"
                     ::"l"(to), "r"((uint)(size_t)tile->lines), "n"(sizeof tile->lines) : "memory");
}
#define AWAIT_TILE() asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory")
#define AWAIT_STORES() asm volatile("cp.async.bulk.wait_group 0;" ::: "memory")
#else
INLINE void start_store(__global piece *to, __local tile *tile)
{
    uint me = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < PIECES; i++) (to + me)[i * GROUP] = tile->lines[me + i * GROUP];
}
#define AWAIT_TILE()
#define AWAIT_STORES()
#endif

// Between storing and loading, either way round: work-items load what others stored.
INLINE void settle(void)
{
    AWAIT_STORES();
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

INLINE void store_block(__global piece *pad, __local tile *tile, uint entry, const word x[32])
{
    AWAIT_TILE();
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < PIECES; i++) *own_piece(tile, i) = pack(x + 4 * i);
    start_store(line_of(pad, entry, 0), tile);
}

// Starts loading the line that each work-item wants, if any. A barrier must come before the next.
INLINE void request_lines(__global piece *pad, __local tile *tile, uint entry)
{
    uint me = get_local_id(0), team = me / PIECES, mine = team * PIECES * PIECES + me % PIECES;
    ((__local uint *)tile->entries)[me] = entry;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint8 wanted = tile->entries[team];
    const uint entries[PIECES] = {SPREAD8(wanted)};
    UNROLLED for (int i = 0; i < PIECES; i++)
        if (GAP == 1 || entries[i] != NO_ENTRY)
            start_load(tile->lines + mine, pad + mine, entries[i], i);
}

INLINE void take_line(__local tile *tile, word x[32])
{
    UNROLLED for (int i = 0; i < PIECES; i++) unpack(x + 4 * i, *own_piece(tile, i));
}

INLINE void load_block(__global piece *pad, __local tile *tile, word entry, word x[32])
{
    request_lines(pad, tile, entry);
    AWAIT_LOADS(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    take_line(tile, x);
}
