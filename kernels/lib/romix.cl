// ROMix with r = 1 (RFC 7914, section 5), for Salsa20/8 or ChaCha20/8.
//
// The including file defines `double_round(word x[16])` and two kernels. Its `expand` runs first,
// and puts a block of 32 words for each hash into `states`. Its `finish` runs last, and turns the
// mixed blocks into digests.
//
// A hash passes through 2 * n positions: the n iterations of the first loop, which fills its
// scratchpad, and the n of the second loop, which reads it at random. A launch advances from one
// position to another and saves the state, so that it can be short whatever n is. When a whole hash
// is too short for a launch, each work-item computes `rounds` hashes, one after another.
//
// The host defines GAP, the lookup gap: only every GAP-th entry is stored, and the others are
// computed again when they are needed. With a gap on a GPU it also defines DELAY, which selects the
// staggered form of the second loop.

#include "lib/buffers.cl"
#include "lib/scratchpad.cl"

// The state of a hash has STATE_WORDS words, a number that the host defines. Words 0 to 31 are the
// block. Word 32 is the lead: how many iterations the staggered loop has run beyond the end of the
// last launch. The rest are the HMAC states that `expand` leaves for `finish`.
//
// A work-group's states are interleaved, with word i at [i * GROUP], so that neighbouring
// work-items touch neighbouring words.
#define STATE(states, group) ((states) + (group) * (STATE_WORDS * GROUP) + get_local_id(0))
#define LEAD_OFFSET (32 * GROUP)
#define HMAC_OFFSET (33 * GROUP)

// A CPU never runs the staggered loop, so it uses the first state's lead to count the states that
// its work-groups have claimed.
#define CLAIM_COUNTER(states) ((__global uint *)((states) + LEAD_OFFSET))

// XORs half a block into another. The length is not a parameter, because Clang unrolls a loop of
// unknown length before it inlines the function, and then only in part.
INLINE void xor_half(word x[16], const word y[16])
{
    UNROLLED for (int i = 0; i < 16; i++) x[i] ^= y[i];
}

// Applies the Salsa20/8 core (RFC 7914, section 3), or the ChaCha20/8 core, to half a block.
INLINE void core(word b[16])
{
    word x[16];
    UNROLLED for (int i = 0; i < 16; i++) x[i] = b[i];
    UNROLLED for (int round = 0; round < 8; round += 2) double_round(x);
    UNROLLED for (int i = 0; i < 16; i++) b[i] += x[i];
}

// Applies BlockMix (RFC 7914, section 4) to a block, in place.
INLINE void block_mix(word x[32])
{
    xor_half(x, x + 16);
    core(x);
    xor_half(x + 16, x);
    core(x + 16);
}

// Returns j = Integerify(X) mod N, the index of the entry that the second loop reads next.
INLINE word integerify(const word x[32], uint n) { return x[16] & (n - 1); }

// Computes X = BlockMix(X xor V), which ends every iteration of the second loop.
INLINE void xor_and_mix(word x[32], const word v[32])
{
    UNROLLED for (int i = 0; i < 32; i++) x[i] ^= v[i];
    block_mix(x);
}

// Runs iterations `from` to `to` of ROMix's first loop. `from` must be a multiple of the gap.
INLINE void first_loop(__global piece *pad, __local tile *tile, word x[32], uint from, uint to)
{
    ROLLED for (uint entry = from / GAP; from < to; entry++) {
        store_block(pad, tile, entry, x);
        uint stop = GAP == 1 ? from + 1 : min(from + GAP, to);
        ROLLED for (; from < stop; from++) block_mix(x);
    }
}

#ifndef DELAY

// Runs iterations `from` to `to` of ROMix's second loop. Only the staggered form uses `lead`.
INLINE void second_loop(__global piece *pad, __local tile *tile, word x[32], __global word *lead,
                        uint n, uint from, uint to)
{
    ROLLED for (; from < to; from++) {
        word v[32], j = integerify(x, n);
        load_block(pad, tile, j / GAP, v);
#if GAP > 1
        // The stored entry is the nearest at or before V[j], and mixing it forward rebuilds V[j].
        ROLLED for (uint behind = j % GAP; behind; behind--) block_mix(v);
#endif
        xor_and_mix(x, v);
    }
}

#else

// This is the staggered form of the second loop, for a GPU with a lookup gap.
//
// An iteration costs from 1 to GAP BlockMixes, depending on j. In the plain form, work-items that
// run in lockstep would all wait for the one with the most to do. Here the loop is made of passes
// of exactly one BlockMix, and each work-item spreads an iteration over as many passes as it needs:
//
//   1. It saves its block X in local memory, and requests the stored entry at or before V[j].
//   2. It idles for DELAY passes while that entry loads, so that its neighbours need not wait.
//      The host asks for a delay where no other work-group could use the time that a load takes.
//   3. It takes the entry into x, and mixes it j % GAP times, which rebuilds V[j].
//   4. In the last pass, it XORs the saved X into V[j] and mixes once more, which gives the next X.
//
// A launch should not wait for its slowest work-item either. It lasts a little longer than its
// iterations take on average, and work-items that reach `to` early use that time to run ahead. This
// lead is kept for later launches, where it makes up for runs of costly iterations.

// Each work-item records here how far it has come in the staggered loop.
typedef struct {
    uint iteration;  // This many iterations have been begun, in this launch and earlier ones.
    int passes_left;  // The current iteration needs this many more passes; negative if finished.
    int mixes;  // The current iteration has this many passes in all, not counting the idle ones.
} progress;

// Returns the number of passes during which work-items may run ahead, which is just over what this
// many iterations take on average.
INLINE uint pass_budget(uint iterations)
{
    uint average = iterations * (GAP + 1 + 2 * DELAY) / 2;
    return average + average / 128;
}

#ifdef SAVED_STRIDE

// In this version X is saved beside the tile's lines. A work-item that is idle or has finished
// still mixes, and the result is thrown away.

// Sets up the parts of the tile that only the staggered loop uses.
INLINE void prepare_tile(__local tile *tile)
{
    uint me = get_local_id(0);
    if (me < 2 * PIECES) tile->zeros[me] = 0;
    if (me == 0) tile->unfinished = GROUP;
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void write_local_block(__local piece *to, const word x[32])
{
    UNROLLED for (int i = 0; i < PIECES; i++) to[i] = pack(x + 4 * i);
}

INLINE void read_local_block(word x[32], __local piece *from)
{
    UNROLLED for (int i = 0; i < PIECES; i++) unpack(x + 4 * i, from[i]);
}

// Begins the iteration that reads V[j], and counts the passes that it will take.
INLINE void begin_iteration(__private progress *p, uint j)
{
    p->iteration++;
    p->mixes = j % GAP + 1;
    p->passes_left = p->mixes + DELAY;
}

// Waits for the entries that were requested DELAY passes ago. If this work-item requested one of
// them, it takes that entry into x.
INLINE void receive_entry(__private const progress *p, __local tile *tile, word x[32])
{
    AWAIT_LOADS(DELAY);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (p->passes_left == p->mixes) take_line(tile, x);
}

// Runs ROMix's second loop from iteration `from` plus the lead, to iteration `to` or further, and
// records the new lead.
INLINE void second_loop(__global piece *pad, __local tile *tile, word x[32], __global word *lead,
                        uint n, uint from, uint to)
{
    progress p = {from ? from + *lead : 0, 0, 0};
    uint furthest = min(to + (to - from) / 2, n), budget = pass_budget(to - from);
    uint pass = 0, me = get_local_id(0), unfinished;
    __local piece *saved = tile->saved + me * SAVED_STRIDE, *zeros = tile->zeros + me % PIECES;
    prepare_tile(tile);

    ROLLED do {
        // A work-item that is between iterations saves X, and then begins another or finishes.
        uint j = integerify(x, n);
        bool begins = p.passes_left == 0 && p.iteration < (pass < budget ? furthest : to);
        if (p.passes_left == 0) write_local_block(saved, x);
        if (begins) begin_iteration(&p, j);
        if (p.passes_left == 0) atomic_dec(&tile->unfinished);
        request_lines(pad, tile, begins ? j / GAP : NO_ENTRY);
        unfinished = tile->unfinished;

        // Only an iteration's last pass XORs in the saved X. The other passes XOR in zeros, which
        // costs less than a branch or a mask would.
        word operand[32];
        read_local_block(operand, p.passes_left == 1 ? saved : zeros);
        receive_entry(&p, tile, x);
        xor_and_mix(x, operand);
        pass++, p.passes_left--;
    } while (unfinished);

    read_local_block(x, saved);
    *lead = p.iteration - to;
}

#else

// Without a delay, a work-item's line in the tile is free from the moment that its entry is taken
// until it requests the next, so this version saves X there. That halves the local memory, which is
// what limits the number of work-groups on AMD's and Intel's cards.

// Exchanges x with this work-item's line in the tile.
INLINE void swap_line(__local tile *tile, word x[32])
{
    UNROLLED for (int i = 0; i < PIECES; i++) {
        piece taken = *own_piece(tile, i);
        *own_piece(tile, i) = pack(x + 4 * i);
        unpack(x + 4 * i, taken);
    }
}

INLINE void xor_line(__local tile *tile, word x[32])
{
    UNROLLED for (int i = 0; i < PIECES; i++)
        unpack(x + 4 * i, pack(x + 4 * i) ^ *own_piece(tile, i));
}

// Runs ROMix's second loop from iteration `from` plus the lead, to iteration `to` or further, and
// records the new lead.
INLINE void second_loop(__global piece *pad, __local tile *tile, word x[32], __global word *lead,
                        uint n, uint from, uint to)
{
    uint iteration = from ? from + *lead : 0;
    uint furthest = min(to + (to - from) / 2, n), budget = pass_budget(to - from);
    uint pass = 0, unfinished;
    int passes_left = 0;
    if (get_local_id(0) == 0) tile->unfinished = GROUP;
    barrier(CLK_LOCAL_MEM_FENCE);

    // This loop is not marked ROLLED, because Mesa 22.3 would then make invalid SPIR-V of it.
    do {
        // A work-item that is between iterations begins another or finishes.
        uint j = integerify(x, n);
        bool begins = passes_left == 0 && iteration < (pass < budget ? furthest : to);
        if (begins) iteration++, passes_left = j % GAP + 1;
        if (passes_left == 0) atomic_dec(&tile->unfinished);
        request_lines(pad, tile, begins ? j / GAP : NO_ENTRY);
        unfinished = tile->unfinished;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (begins) swap_line(tile, x);
        if (passes_left == 1) xor_line(tile, x);
        if (passes_left > 0) block_mix(x);
        pass++, passes_left--;
    } while (unfinished);

    *lead = iteration - to;
}

#endif

#endif

// Returns the state that this work-item of `expand` is to fill. On a CPU, the first work-group also
// resets the count of claimed states.
INLINE __global word *new_state(__global word *states)
{
#if GROUP == 1
    if (get_group_id(0) == 0) *CLAIM_COUNTER(states) = 0;
#endif
    return STATE(states, get_group_id(0));
}

// Sets `index` to the state that this work-group mixes next, or returns false if none is left.
//
// A CPU's cores differ in speed, by design or because other programs use them, so there each claims
// a state whenever it is free, and a quick one takes more than its share. The exception is a launch
// of one round, which may leave hashes half-done: those must stay with their scratchpads.
INLINE bool claim_state(__global word *states, uint round, uint rounds, __private size_t *index)
{
#if GROUP == 1
    if (rounds > 1)
        return (*index = atomic_inc(CLAIM_COUNTER(states))) < rounds * get_num_groups(0);
#endif
    *index = round * get_num_groups(0) + (uint)get_group_id(0);
    return round < rounds;
}

// Advances every hash from position `from` to position `to`.
KERNEL void romix(__global word *states, uint rounds, uint n, uint from, uint to,
                  uint groups_per_buffer, BUFFERS(piece))
{
    __local tile tile;
    uint group = get_group_id(0), buffer = group / groups_per_buffer;
    size_t region = group % groups_per_buffer, entries = (n + GAP - 1) / GAP;
    __global piece *pad = BUFFER(buffer) + region * entries * (ROWS * PIECES);

    size_t index;
    ROLLED for (uint round = 0; claim_state(states, round, rounds, &index); round++) {
        __global word *state = STATE(states, index);
        word x[32];
        UNROLLED for (int i = 0; i < 32; i++) x[i] = state[i * GROUP];
        first_loop(pad, &tile, x, min(from, n), min(to, n));
        scratchpad_barrier();
        second_loop(pad, &tile, x, state + LEAD_OFFSET, n, max(from, n) - n, max(to, n) - n);
        scratchpad_barrier();
#if defined(GPU) && !defined(NVIDIA)
        // This is the same pointer, but the compiler cannot tell, and so computes the words'
        // addresses again. It would otherwise keep them through both loops, in up to 64 registers.
        state = states + index * (STATE_WORDS * GROUP) + get_global_id(0) % GROUP;
#endif
        UNROLLED for (int i = 0; i < 32; i++) state[i * GROUP] = x[i];
    }
}
