// sha256d is Bitcoin's proof of work: SHA-256 (FIPS 180-4) applied twice to an 80-byte header.
//
// A work-item tries ROUNDS nonces in each lane, so that everything that depends on the header alone
// is computed once, ahead of its loop. ROUNDS is a tuning parameter, which the host defines.
//
// With WHOLE_DIGEST defined, this file builds the kernel `digest`, which writes out the digest of
// one nonce, in place of `search`.

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/sha256.cl"

// The SHA instructions gain nothing from interleaving more than four hashes, so a build with more
// lanes uses plain vector arithmetic instead.
#if X86_SHA && __x86_64__ && LANES <= 4

#include "lib/sha256_x86.cl"

INLINE void sha256d(word state[8], uint8 midstate, uint4 tail, word nonce)
{
    zero_upper_halves();
    const halves middle = halves_of(midstate), iv = halves_of((uint8)(SHA256_IV));
    // The nonce is the fourth round's word, and that round only adds it to a and to e. So the first
    // four rounds run once for all lanes with a nonce of 0, and each lane then adds its own.
    const halves early = four_rounds(middle, (uint4)(tail.xyz, 0), 0);
    lanes nonces = {swap_bytes(nonce)}, out[8];
    uint4 w[LANES][4];
    halves v[LANES];

    // The first hash continues from the midstate with the header's last 16 bytes and their padding.
    FOR_LANES(i) {
        uint n = nonces.lane[i];
        v[i] = (halves){early.abef + (uint4)(0, n, 0, n), early.cdgh};
        w[i][0] = (uint4)(tail.xyz, n), w[i][1] = (uint4)(PADDING, 0, 0, 0);
        w[i][2] = 0, w[i][3] = (uint4)(0, 0, 0, 8 * 80);
    }
    interleaved_rounds(v, w, 4);

    // The second hash has one block, which is the first hash's digest and its padding.
    FOR_LANES(i) {
        feed_forward(w[i], middle, v[i]);
        w[i][2] = (uint4)(PADDING, 0, 0, 0), w[i][3] = (uint4)(0, 0, 0, 8 * 32);
        v[i] = iv;
    }
    interleaved_rounds(v, w, 0);

    // Each digest goes back into its own lane of the state.
    FOR_LANES(i) {
        feed_forward(w[i], iv, v[i]);
        const uint words[8] = {SPREAD8(((uint8)(w[i][0], w[i][1])))};
        UNROLLED for (int n = 0; n < 8; n++) out[n].lane[i] = words[n];
    }
    UNROLLED for (int n = 0; n < 8; n++) state[n] = out[n].all;
}

#else

INLINE void sha256d(word state[8], uint8 midstate, uint4 tail, word nonce)
{
    word inner[8];
    sha256_header(inner, midstate, tail, nonce);
    sha256_start(state);
    sha256_finish(state, inner, 8, 32);
}

#endif

#ifndef WHOLE_DIGEST

KERNEL void search(uint first, uint count, uint2 targets, __global hit_list *hits,
                   uint8 midstate, uint4 tail)
{
    uint start = get_global_id(0) * ROUNDS * LANES;
    ROLLED for (uint round = 0; round < ROUNDS; round++) {
        uint index = start + round * LANES;
        word state[8];
        sha256d(state, midstate, tail, counting_from(first + index));
        report_hits(hits, targets, swap_bytes(state[7]), first, index, count);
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
