// ROMix with r = 1 (RFC 7914, section 5), for Salsa20/8 or ChaCha20/8.
//
// The including file defines `double_round(word x[16])`, and the kernels that fill `states` with 32
// words per hash beforehand and turn them into digests afterwards.
//
// A hash passes through 2 * n positions: n that fill its scratchpad, and n that read it. A launch
// advances from one position to another and saves the state, so that it can be short whatever n
// is. When a whole hash is too short for a launch, each work-item does `rounds` of them in turn.
//
// The host defines GAP: only every GAP-th entry is stored, and the others are computed again. With
// a gap on a GPU it also defines DELAY, for the staggered loop.

#include "lib/buffers.cl"
#include "lib/scratchpad.cl"

// A state is a block, a word that the staggered loop keeps between launches, and from HANDED_ON,
// what `expand` leaves for `finish`; the host defines STATE_WORDS. Word i is at [i * GROUP], so
// that neighbours touch neighbouring words.
#define STATE(states, group) ((states) + (group) * (STATE_WORDS * GROUP) + get_local_id(0))
#define LEAD (32 * GROUP)
#define HANDED_ON (33 * GROUP)
// A CPU never staggers, and counts the states that have been taken in the first one's LEAD.
#define TAKEN(states) ((__global uint *)((states) + LEAD))

// The count is fixed: Clang unrolls a loop of unknown length before inlining, and only in part.
INLINE void xor_half(word x[16], const word y[16])
{
    UNROLLED for (int i = 0; i < 16; i++) x[i] ^= y[i];
}

INLINE void core(word b[16])
{
    word x[16];
    UNROLLED for (int i = 0; i < 16; i++) x[i] = b[i];
    UNROLLED for (int round = 0; round < 8; round += 2) double_round(x);
    UNROLLED for (int i = 0; i < 16; i++) b[i] += x[i];
}

INLINE void block_mix(word x[32])
{
    xor_half(x, x + 16);
    core(x);
    xor_half(x + 16, x);
    core(x + 16);
}

// `from` is a multiple of the gap.
INLINE void fill(__global piece *pad, __local tile *tile, word x[32], uint from, uint to)
{
    ROLLED for (uint entry = from / GAP; from < to; entry++) {
        store_block(pad, tile, entry, x);
        uint stop = GAP == 1 ? from + 1 : min(from + GAP, to);
        ROLLED for (; from < stop; from++) block_mix(x);
    }
}

#ifndef DELAY

INLINE void wander(__global piece *pad, __local tile *tile, word x[32], __global word *lead,
                   uint n, uint from, uint to)
{
    ROLLED for (; from < to; from++) {
        word v[32], wanted = x[16] & (n - 1);
        load_block(pad, tile, wanted / GAP, v);
#if GAP > 1
        ROLLED for (uint behind = wanted % GAP; behind; behind--) block_mix(v);
#endif
        UNROLLED for (int i = 0; i < 32; i++) x[i] ^= v[i];
        block_mix(x);
    }
}

#else

// A step costs from 1 to GAP mixes, and in the loop above, work-items that run in step would all
// wait for the unluckiest. Here each pass is one mix, wherever in its step a work-item stands.
//
// Where no other work-group could use the time that a line takes to load, the one who wants it sits
// out DELAY passes, and its neighbours need not wait.
//
// Nor should a launch wait for the unluckiest of all. It lasts a little longer than its steps take
// on average, and the lucky use that time to build a `lead`, which covers their bad luck later.
INLINE void wander(__global piece *pad, __local tile *tile, word x[32], __global word *lead,
                   uint n, uint from, uint to)
{
    uint step = from ? from + *lead : 0, furthest = min(to + (to - from) / 2, n);
    uint average = (to - from) * (GAP + 1 + 2 * DELAY) / 2, allowed = average + average / 128;
    int passes = 0;  // Left in this step; negative once there are no more steps.
    int mixes = 0;  // Those of its passes that are not sat out.
    uint pass = 0, me = get_local_id(0), unfinished;

    // The block waits in local memory while x rebuilds the entry, and the step's last pass takes it
    // in. Other passes take in zeros, which costs less than a branch or a mask would.
    __local piece *kept = tile->kept + me * KEPT_STRIDE, *zeros = tile->zeros + me % PIECES;
    if (me < 2 * PIECES) tile->zeros[me] = 0;
    if (me == 0) tile->unfinished = GROUP;
    barrier(CLK_LOCAL_MEM_FENCE);

    ROLLED do {
        uint wanted = x[16] & (n - 1);
        bool begins = passes == 0 && step < (pass < allowed ? furthest : to);
        if (passes == 0) UNROLLED for (int i = 0; i < PIECES; i++) kept[i] = pack(x + 4 * i);
        if (begins) step++, mixes = wanted % GAP + 1, passes = mixes + DELAY;
        if (passes == 0) atomic_dec(&tile->unfinished);
        request_lines(pad, tile, begins ? wanted / GAP : NO_ENTRY);
        unfinished = tile->unfinished;

        word v[32];
        __local piece *taken_in = passes == 1 ? kept : zeros;
        UNROLLED for (int i = 0; i < PIECES; i++) unpack(v + 4 * i, taken_in[i]);
        AWAIT_LOADS(DELAY);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (passes == mixes) take_line(tile, x);
        UNROLLED for (int i = 0; i < 32; i++) x[i] ^= v[i];
        block_mix(x);
        pass++, passes--;
    } while (unfinished);

    UNROLLED for (int i = 0; i < PIECES; i++) unpack(x + 4 * i, kept[i]);
    *lead = step - to;
}

#endif

// The state that this work-group of `expand` fills.
INLINE __global word *new_state(__global word *states)
{
#if GROUP == 1
    if (get_group_id(0) == 0) *TAKEN(states) = 0;
#endif
    return STATE(states, get_group_id(0));
}

// Chooses a work-group's next state, if any is left. A CPU's cores differ in speed, by design or
// because other programs use them, so there a quick one takes more than its share of the rounds.
// A launch of one round may leave hashes half-done, and those must stay with their scratchpads.
INLINE bool take_state(__global word *states, uint round, uint rounds, __private size_t *index)
{
#if GROUP == 1
    if (rounds > 1) return (*index = atomic_inc(TAKEN(states))) < rounds * get_num_groups(0);
#endif
    *index = round * get_num_groups(0) + (uint)get_group_id(0);
    return round < rounds;
}

KERNEL void romix(__global word *states, uint rounds, uint n, uint from, uint to,
                  uint groups_per_buffer, BUFFERS(piece))
{
    __local tile tile;
    uint group = get_group_id(0), buffer = group / groups_per_buffer;
    size_t region = group % groups_per_buffer, entries = (n + GAP - 1) / GAP;
    __global piece *pad = BUFFER(buffer) + region * entries * (ROWS * PIECES);

    size_t index;
    ROLLED for (uint round = 0; take_state(states, round, rounds, &index); round++) {
        __global word *state = STATE(states, index);
        word x[32];
        UNROLLED for (int i = 0; i < 32; i++) x[i] = state[i * GROUP];
        fill(pad, &tile, x, min(from, n), min(to, n));
        settle();
        wander(pad, &tile, x, state + LEAD, n, max(from, n) - n, max(to, n) - n);
        settle();
        UNROLLED for (int i = 0; i < 32; i++) state[i * GROUP] = x[i];
    }
}
