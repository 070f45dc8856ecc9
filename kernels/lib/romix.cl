// ROMix with r = 1 (RFC 7914, section 5), for Salsa20/8 or ChaCha20/8.
//
// The including file defines `double_round(word x[16])`, and the kernels that fill `states` with 32
// words per hash beforehand and turn them into digests afterwards.
//
// A hash passes through 2 * n positions: n that fill its scratchpad, and n that read it. A launch
// advances from one position to another and saves the state, so that it can be short whatever n
// is. When a whole hash is too short for a launch, each work-item does `rounds` of them in turn.
//
// With GAPPED defined, only every gap-th entry is stored and the others are computed again.
// STAGGERED chooses the loop that suits a GPU at a large gap.

#include "lib/buffers.cl"
#include "lib/scratchpad.cl"

INLINE void xor_into(word *x, const word *y, int count)
{
    UNROLLED for (int i = 0; i < count; i++) x[i] ^= y[i];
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
    xor_into(x, x + 16, 16);
    core(x);
    xor_into(x + 16, x, 16);
    core(x + 16);
}

// `from` is a multiple of the gap.
INLINE void fill(__global piece *pad, __local tile *tile, word x[32], uint gap, uint from, uint to)
{
    ROLLED for (uint entry = from / gap; from < to; entry++) {
        store_block(pad, tile, entry, x);
        uint stop = gap == 1 ? from + 1 : min(from + gap, to);
        ROLLED for (; from < stop; from++) block_mix(x);
    }
}

#ifndef STAGGERED

INLINE void wander(__global piece *pad, __local tile *tile, word x[32],
                   uint gap, uint n, uint steps)
{
    ROLLED for (; steps; steps--) {
        word v[32], wanted = x[16] & (n - 1);
        load_block(pad, tile, wanted / gap, v);
#ifdef GAPPED
        ROLLED for (uint behind = wanted % gap; behind; behind--) block_mix(v);
#endif
        xor_into(x, v, 32);
        block_mix(x);
    }
}

#else

// Each step costs from 1 to `gap` mixes, and above, work-items that run in step all wait for the
// unluckiest. Here each pass of the one loop is one mix, wherever in its step a work-item stands.
// It sits out the pass in which its line loads, so that the others need not wait for memory.
INLINE void wander(__global piece *pad, __local tile *tile, word x[32],
                   uint gap, uint n, uint steps)
{
    __local uint4 *line = tile->rows[get_local_id(0)], *kept = tile->kept[get_local_id(0)];
    uint passes = 0;  // Left in this step. The last is the one that takes in the kept block.
    uint arrival = 0;

    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);  // Neighbours wrote this one's lines.
    ROLLED while (steps) {
        if (passes == 0) {
            uint wanted = x[16] & (n - 1);
            request_line(line, pad, wanted / gap);
            UNROLLED for (int i = 0; i < 8; i++) kept[i] = pack(x + 4 * i);
            arrival = wanted % gap + 1;
            passes = arrival + 1;
        }
        AWAIT_EARLIER_COPIES();
        if (passes == arrival) UNROLLED for (int i = 0; i < 8; i++) unpack(x + 4 * i, line[i]);
        if (--passes == 0) {
            word v[32];
            UNROLLED for (int i = 0; i < 8; i++) unpack(v + 4 * i, kept[i]);
            xor_into(x, v, 32);
            steps--;
        }
        block_mix(x);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

#endif

KERNEL void romix(__global word *states, uint rounds, uint n, uint gap, uint from, uint to,
                  uint groups_per_buffer, BUFFERS(piece))
{
#ifndef GAPPED
    gap = 1;
#endif
    __local tile tile;
    uint buffer = get_group_id(0) / groups_per_buffer, region = get_group_id(0) % groups_per_buffer;
    __global piece *pad = BUFFER(buffer) + (size_t)region * ((n + gap - 1) / gap) * (ROWS * PIECES);

    ROLLED for (uint round = 0; round < rounds; round++) {
        __global word *state = states + 32 * (round * get_global_size(0) + get_global_id(0));
        word x[32];
        UNROLLED for (int i = 0; i < 32; i++) x[i] = state[i];
        fill(pad, &tile, x, gap, min(from, n), min(to, n));
        wander(pad, &tile, x, gap, n, max(to, n) - max(from, n));
        UNROLLED for (int i = 0; i < 32; i++) state[i] = x[i];
    }
}
