// Bismuth's proof of work is the SHA-224 (FIPS 180-4) of the text address + nonce + block hash.
// With HEAVY3_WORDS defined as the length in words of the Heavy3 file, the digest is then XORed
// with 28 bytes of that file. A result is a solution if its hex text contains the start of the
// block hash's hex text, at any character.
//
// The text is 180 bytes long, and the eight characters that vary are words 13 and 14 of its second
// block. So the host compresses the first block, and the compiler hoists most of 13 rounds of the
// second out of the loop. The third block has a constant schedule, which the host also supplies.
//
// With WHOLE_DIGEST defined, this file builds the kernel `digest` in place of `search`.

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/sha256.cl"

#define CHARACTERS 56  // A SHA-224 digest has this many hex characters.

// XORs the digest with seven words of the Heavy3 file, taken in reverse order. The digest's last
// word chooses where in the file they lie.
INLINE void heavy3(word state[8], __global const uint4 *file)
{
#ifdef HEAVY3_WORDS
    lanes at = {(state[6] & (HEAVY3_WORDS - 8)) / 4}, noise[8];
    UNROLLED for (int i = 0; i < LANES; i++) {
        uint4 low = file[at.lane[i]], high = file[at.lane[i] + 1];
        const uint words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
        UNROLLED for (int n = 0; n < 7; n++) noise[n].lane[i] = words[n];
    }
    UNROLLED for (int n = 0; n < 7; n++) state[6 - n] ^= noise[n].all;
#endif
}

#ifndef WHOLE_DIGEST

// Encodes the low 16 bits of a word as four letters from a to p, with the lowest four bits last.
INLINE word letters(word bits)
{
    word pairs = (bits & 0xffu) | (bits & 0xff00u) << 8;
    return ((pairs | pairs << 4) & 0x0f0f0f0fu) + 0x61616161u;
}

// This is the quick test. It subtracts `key` from every run of eight hex characters in the result,
// and returns the least difference, as an unsigned number. If `key` is the start of the block hash
// with its last k characters zeroed, a difference below 16^k means that the other characters match.
INLINE word least_difference(const word result[7], uint key)
{
    word least = UINT_MAX;
    UNROLLED for (int at = 0; at < CHARACTERS; at++) {
        uint shift = at % 8 * 4;
        word here = result[at / 8], next = at / 8 < 6 ? result[at / 8 + 1] : (word)0;
        least = min(least, add(true, shift ? here << shift | next >> (32 - shift) : here, -key));
    }
    return least;
}

INLINE uint hex_character(const uint words[8], uint at)
{
#if defined(GPU) && !defined(NVIDIA)
    // Intel's compiler moves an array from registers to memory if it has a variable index.
    uint chosen = 0;
    UNROLLED for (uint i = 0; i < CHARACTERS / 8; i++) chosen |= words[i] & -(uint)(at / 8 == i);
    uint digit = chosen >> (28 - at % 8 * 4) & 15;
#else
    uint digit = words[at / 8] >> (28 - at % 8 * 4) & 15;
#endif
    return digit + (digit < 10 ? '0' : 'a' - 10);
}

// This is the full test. It returns the difficulty that a result reaches: the greatest number of
// leading bits of the block hash's ASCII text that are found at any character of the result's text.
INLINE uint difficulty(const uint result[8], const uint block_hash[8])
{
    uint best = 0;
    ROLLED for (uint start = 0; start < CHARACTERS; start++) {
        uint bits = 0, mismatch = 0;
        ROLLED for (uint at = 0; start + at < CHARACTERS && !mismatch; at++) {
            mismatch = hex_character(result, start + at) ^ hex_character(block_hash, at);
            bits += clz(mismatch) - 24;
        }
        best = max(best, bits);
    }
    return best;
}

// Tries ROUNDS nonces in each lane; ROUNDS is a tuning parameter, which the host defines.
//
// `difficulties` holds the share difficulty and the network difficulty, and `key` is the block
// hash. `midstate` is the state after the text's first block, `second` is its second block, and
// `third0` to `third3` hold W[t] + K[t] for the 64 rounds of its third.
KERNEL void search(uint first, uint count, uint2 difficulties, __global hit_list *hits,
                   __global const uint4 *file, uint8 key, uint8 midstate, uint16 second,
                   uint16 third0, uint16 third1, uint16 third2, uint16 third3)
{
    const uint third[64] = {SPREAD16(third0), SPREAD16(third1), SPREAD16(third2), SPREAD16(third3)};
    // Of the first eight characters, `slack` masks those that a share need not match in full.
    const uint slack = difficulties.x >= 64 ? 0 : UINT_MAX >> difficulties.x / 8 * 4;

    ROLLED for (uint round = 0; round < ROUNDS; round++) {
        uint index = (get_global_id(0) * ROUNDS + round) * LANES;
        word nonce = counting_from(first + index);
        word state[8] = {SPREAD8(midstate)}, w[16] = {SPREAD16(second)};
        w[13] = letters(nonce >> 16), w[14] = letters(nonce);
        sha256_compress_from(state, w, 17);
        sha256_compress_scheduled(state, third);
        heavy3(state, file);

        lanes least = {least_difference(state, key.s0 & ~slack)};
        if (!ANY(least.all <= slack)) continue;
        ROLLED for (uint i = 0; i < LANES; i++) {
            if (least.lane[i] > slack || index + i >= count) continue;
            const uint block_hash[8] = {SPREAD8(key)};
            uint result[8];
            UNROLLED for (int n = 0; n < 7; n++) result[n] = ((lanes){state[n]}).lane[i];
            uint reached = difficulty(result, block_hash);
            if (reached >= difficulties.x)
                report_hit(hits, reached >= difficulties.y, first + index + i);
        }
    }
}

#else

// Writes out the digest of any text, which the host has padded into whole blocks. `start` is
// SHA-224's initial state.
KERNEL void digest(__global const uint *text, uint blocks, uint8 start,
                   __global const uint4 *file, __global uint *out)
{
    word state[8] = {SPREAD8(start)};
    for (uint block = 0; block < blocks; block++) {
        word w[16];
        for (int i = 0; i < 16; i++) w[i] = text[16 * block + i];
        sha256_compress(state, w);
    }
    heavy3(state, file);
    if (get_global_id(0) == 0) write_state(out, state);
}

#endif
