// ROMix with r = 1 (RFC 7914, section 5), for any core function.
//
// The including file defines `core(word b[16])`, and the kernels that fill `states` with 32 words
// per hash beforehand and turn them into digests afterwards.
//
// A hash passes through 2 * n positions: n that fill its scratchpad, and n that read it. A launch
// advances from one position to another and saves the state, so that it can be short whatever n
// is. When a whole hash is too short for a launch, each work-item does `rounds` of them in turn.
//
// With GAPPED defined, only every gap-th entry is stored and the others are computed again.

#include "lib/scratchpad.cl"

INLINE void xor_into(word *x, const word *y, int count)
{
    UNROLLED for (int i = 0; i < count; i++) x[i] ^= y[i];
}

INLINE void block_mix(word x[32])
{
    xor_into(x, x + 16, 16);
    core(x);
    xor_into(x + 16, x, 16);
    core(x + 16);
}

#ifndef GAPPED

INLINE void fill(__global piece *pad, __local tile *tile, word x[32], uint gap, uint from, uint to)
{
    ROLLED for (uint entry = from; entry < to; entry++) {
        store_block(pad, tile, entry, x);
        block_mix(x);
    }
}

INLINE void wander(__global piece *pad, __local tile *tile, word x[32], uint gap, uint n, uint steps)
{
    ROLLED for (; steps; steps--) {
        word v[32];
        load_block(pad, tile, x[16] & (n - 1), v);
        xor_into(x, v, 32);
        block_mix(x);
    }
}

#else

INLINE void fill(__global piece *pad, __local tile *tile, word x[32], uint gap, uint from, uint to)
{
    uint entry = (from + gap - 1) / gap;
    ROLLED for (uint position = from; position < to; position++) {
        if (position == entry * gap) store_block_alone(pad, entry++, x);
        block_mix(x);
    }
}

// Each step costs from 1 to `gap` mixes. Were that an inner loop, all the work-items that run in
// lockstep would wait for the unluckiest at every step. Instead each pass of the one loop is one
// mix, wherever in its step a work-item stands. A work-item sits out the pass in which its line
// loads, so that the others need not wait for memory either.
INLINE void wander(__global piece *pad, __local tile *tile, word x[32], uint gap, uint n, uint steps)
{
    word v[32] = {0}, line[32] = {0};
    uint mixes = 0;  // Left in this step. The last is the one that takes in x.
    bool loading = false;

    ROLLED while (steps) {
        UNROLLED for (int i = 0; i < 32; i++) v[i] = loading ? line[i] : v[i];
        loading = mixes == 0;
        if (loading) {
            uint wanted = x[16] & (n - 1);
            load_block_alone(pad, wanted / gap, line);
            mixes = wanted % gap + 2;
        }
        bool last = --mixes == 0;
        UNROLLED for (int i = 0; i < 32; i++) v[i] ^= last ? x[i] : 0;
        block_mix(v);
        UNROLLED for (int i = 0; i < 32; i++) x[i] = last ? v[i] : x[i];
        steps -= last;
    }
}

#endif

// A device allows no single buffer as large as its memory, so the scratchpads lie in up to eight.
KERNEL void romix(__global word *states, uint rounds, uint n, uint gap, uint from, uint to,
                  uint groups_per_buffer,
                  __global piece *p0, __global piece *p1, __global piece *p2, __global piece *p3,
                  __global piece *p4, __global piece *p5, __global piece *p6, __global piece *p7)
{
    __local tile tile;
    uint buffer = get_group_id(0) / groups_per_buffer, region = get_group_id(0) % groups_per_buffer;
    __global piece *pad = buffer == 0 ? p0 : buffer == 1 ? p1 : buffer == 2 ? p2 : buffer == 3 ? p3
                        : buffer == 4 ? p4 : buffer == 5 ? p5 : buffer == 6 ? p6 : p7;
    pad += (size_t)region * ((n + gap - 1) / gap) * (ROWS * PIECES);

    ROLLED for (uint round = 0; round < rounds; round++) {
        __global word *state = states + 32 * (round * get_global_size(0) + get_global_id(0));
        word x[32];
        UNROLLED for (int i = 0; i < 32; i++) x[i] = state[i];
        fill(pad, &tile, x, gap, min(from, n), min(to, n));
        wander(pad, &tile, x, gap, n, max(to, n) - max(from, n));
        UNROLLED for (int i = 0; i < 32; i++) state[i] = x[i];
    }
}
