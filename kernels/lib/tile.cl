// How a GPU moves ROMix's blocks to and from the scratchpad: through a tile of local memory, which
// has one 128-byte line for each work-item.
//
// A work-item that moved its own line would cost eight memory transactions instead of one. So each
// moves its line only between its registers and the tile. Between the tile and the scratchpad,
// teams of eight neighbouring work-items move one line in each access, 16 bytes each.
//
// The inline assembly is described in NVIDIA's "Parallel Thread Execution ISA".

// The staggered loop in romix.cl saves a block for each work-item. With a delay that takes room
// beside the lines, and NVIDIA's cards always have that room. Saved blocks lie nine pieces apart
// instead of eight, which avoids bank conflicts.
#if defined(DELAY) && (DELAY || NVIDIA)
#define SAVED_STRIDE (PIECES + 1)
#endif

typedef struct {
    piece lines[GROUP * PIECES];
    uint8 entries[GROUP / PIECES];  // Each team finds here what to load from the scratchpad.
#ifdef SAVED_STRIDE
    piece saved[GROUP * SAVED_STRIDE], zeros[2 * PIECES];
#endif
#ifdef DELAY
    uint unfinished;  // This many work-items still have iterations of the staggered loop to run.
#endif
} __attribute__((aligned(128))) tile;

#define NO_ENTRY UINT_MAX

INLINE piece pack(const word *x) { return (piece)(x[0], x[1], x[2], x[3]); }
INLINE void unpack(word *x, piece p) { x[0] = p.x, x[1] = p.y, x[2] = p.z, x[3] = p.w; }

// Returns the place in the tile of piece i of this work-item's line.
//
// Each work-item of a team orders its line's pieces differently, in the tile and in the scratchpad.
// That avoids bank conflicts without padding, so the tile is an exact image of an entry's lines.
INLINE __local piece *own_piece(__local tile *tile, uint i)
{
    uint me = get_local_id(0);
    return tile->lines + me * PIECES + (i ^ me % PIECES);
}

// `start_load` starts to copy one piece from the scratchpad to the tile. `to` points into the tile
// and `from` into entry 0. The piece comes from the given entry, and both its source and its
// destination lie `row` lines further on.
//
// AWAIT_LOADS(recent) closes a group of loads, and waits for all but the `recent` newest groups.
#if NVIDIA >= 8
// An asynchronous copy goes straight into local memory, bypassing the registers and the L1 cache.
// The address is computed in assembly too, because the compiler would spend up to four instructions
// on it, in the unit that BlockMix already saturates.
INLINE void start_load(__local piece *to, __global piece *from, uint entry, uint row)
{
    asm volatile("{ .reg .u64 at; mad.wide.u32 at, %2, %3, %1;"
                 "cp.async.cg.shared.global [%0], [at], 16; }"
                 ::"r"((uint)(size_t)to + row * 128), "l"(line_of(from, 0, row)), "r"(entry),
                   "n"(ROWS * 128));
}
#define AWAIT_LOADS(recent) \
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(recent) : "memory")
#else
INLINE void start_load(__local piece *to, __global piece *from, uint entry, uint row)
{
    to[row * PIECES] = *line_of(from, entry, row);
}
#define AWAIT_LOADS(recent)
#endif

// `start_store` starts to copy the whole tile to the scratchpad. AWAIT_TILE waits until the tile
// may be overwritten, and AWAIT_STORES waits until the copies have reached the scratchpad.
#if NVIDIA >= 9
// A bulk copy spends less energy than loads and stores do, and power is what limits the hashrate.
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

// Waits until the whole work-group has finished with the scratchpad. Work-items load what others
// have stored, so this must come between storing and loading, in either order.
INLINE void scratchpad_barrier(void)
{
    AWAIT_STORES();
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// Stores the block of every work-item as the same entry of that work-item's scratchpad.
INLINE void store_block(__global piece *pad, __local tile *tile, uint entry, const word x[32])
{
    AWAIT_TILE();
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < PIECES; i++) *own_piece(tile, i) = pack(x + 4 * i);
    start_store(line_of(pad, entry, 0), tile);
}

// Starts to load into the tile the entry that each work-item asks for, unless that is NO_ENTRY.
// A barrier must come between one call and the next.
#ifdef NVIDIA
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
#else
// This version needs fewer registers, because each work-item fills the same places in the tile that
// it reads in `start_store`. So team t loads rows t, t + teams, and so on.
INLINE void request_lines(__global piece *pad, __local tile *tile, uint entry)
{
    const uint me = get_local_id(0), teams = GROUP / PIECES;
    uint own_line = GAP == 1 || entry != NO_ENTRY ? entry * ROWS + me : NO_ENTRY;
    ((__local uint *)tile->entries)[me % teams * PIECES + me / teams] = own_line;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint8 wanted = tile->entries[me / PIECES];
    const uint lines[PIECES] = {SPREAD8(wanted)};

    // A load in a branch of its own would wait for the one before it. So all are made, and those
    // that nobody asked for read the first line, which stays in the cache.
    piece loaded[PIECES];
    UNROLLED for (int i = 0; i < PIECES; i++) {
        size_t line = GAP == 1 || lines[i] != NO_ENTRY ? lines[i] : 0;
        loaded[i] = pad[line * PIECES + me % PIECES];
    }
    UNROLLED for (int i = 0; i < PIECES; i++)
        if (GAP == 1 || lines[i] != NO_ENTRY) tile->lines[me + i * GROUP] = loaded[i];
}
#endif

// Copies this work-item's line from the tile into its registers.
INLINE void take_line(__local tile *tile, word x[32])
{
    UNROLLED for (int i = 0; i < PIECES; i++) unpack(x + 4 * i, *own_piece(tile, i));
}

// Loads a block for every work-item, and waits for it. Each may name a different entry.
INLINE void load_block(__global piece *pad, __local tile *tile, word entry, word x[32])
{
    request_lines(pad, tile, entry);
    AWAIT_LOADS(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    take_line(tile, x);
}
