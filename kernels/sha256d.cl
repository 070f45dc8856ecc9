// sha256d: SHA-256 of the SHA-256 of an 80-byte header.
//
// A work-item tries ROUNDS nonces in each lane, so that all which depends on the header alone is
// computed once, ahead of its loop.

// With WHOLE_DIGEST defined, this builds `digest` in place of `search`.

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/sha256.cl"

INLINE void sha256d(word state[8], uint8 midstate, uint4 tail, word nonce)
{
    word inner[8];
    sha256_header(inner, midstate, tail, nonce);
    sha256_start(state);
    sha256_finish(state, inner, 8, 32);
}

#ifndef WHOLE_DIGEST

KERNEL void search(uint first, uint count, uint2 limits, __global hit_list *hits,
                   uint8 midstate, uint4 tail)
{
    uint start = get_global_id(0) * ROUNDS * LANES;
    ROLLED for (uint round = 0; round < ROUNDS; round++) {
        uint index = start + round * LANES;
        word state[8];
        sha256d(state, midstate, tail, counting_from(first + index));
        report_hits(hits, limits, swap_bytes(state[7]), first, index, count);
    }
}

#else

KERNEL void digest(uint8 midstate, uint4 tail, uint nonce, __global uint *out)
{
    word state[8];
    sha256d(state, midstate, tail, counting_from(nonce));
    if (get_global_id(0) == 0) write_state(out, state);
}

#endif
