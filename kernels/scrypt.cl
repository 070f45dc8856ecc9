// scrypt (RFC 7914) with r = 1 and p = 1. The 80-byte header is both the password and the salt.
//
// Three kernels run in turn over the same `states`. `expand` runs the first PBKDF2, `romix` is
// launched as often as it takes, and `finish` runs the second PBKDF2 and reports the hits.

// SHA-256 is only a fiftieth of the work, so a CPU leaves its rounds rolled. A GPU needs them
// unrolled, to keep their words in registers.
#ifndef GPU
#define SHA256_ROLLED
#endif

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/sha256.cl"

INLINE void quarter_round(word x[16], int a, int b, int c, int d)
{
    x[b] ^= rotl(x[a] + x[d], 7);
    x[c] ^= rotl(x[b] + x[a], 9);
    x[d] ^= rotl(x[c] + x[b], 13);
    x[a] ^= rotl(x[d] + x[c], 18);
}

// Runs two rounds of Salsa20: one on the four columns, and then one on the four rows.
INLINE void double_round(word x[16])
{
    quarter_round(x, 0, 4, 8, 12);
    quarter_round(x, 5, 9, 13, 1);
    quarter_round(x, 10, 14, 2, 6);
    quarter_round(x, 15, 3, 7, 11);

    quarter_round(x, 0, 1, 2, 3);
    quarter_round(x, 5, 6, 7, 4);
    quarter_round(x, 10, 11, 8, 9);
    quarter_round(x, 15, 12, 13, 14);
}

#include "lib/romix.cl"

// An HMAC-SHA-256 (RFC 2104) in progress consists of the states of its inner and outer hashes.
typedef struct {
    word inner[8], outer[8];
} hmac;

// `expand` saves both HMAC states here once they have absorbed the key, so that `finish` need not
// absorb it again.
#define INNER(state) ((state) + HMAC_OFFSET)
#define OUTER(state) ((state) + HMAC_OFFSET + 8 * GROUP)

INLINE void absorb_key(word state[8], const word key[8], uint pad)
{
    word w[16];
    UNROLLED for (int i = 0; i < 8; i++) w[i] = key[i] ^ pad, w[i + 8] = pad;
    sha256_start(state);
    sha256_compress(state, w);
}

// Starts an HMAC keyed by the header. A header is longer than a SHA-256 block, so the key that HMAC
// uses is the header's hash.
INLINE void hmac_start(__private hmac *mac, uint8 midstate, uint4 tail, word nonce)
{
    word key[8];
    sha256_header(key, midstate, tail, nonce);
    absorb_key(mac->inner, key, 0x36363636u);
    absorb_key(mac->outer, key, 0x5c5c5c5cu);
}

// Ends the HMAC of a message of `size` bytes with its last `count` words, and leaves the result in
// `mac->outer`.
INLINE void hmac_finish(__private hmac *mac, const word *last, int count, uint size)
{
    sha256_finish(mac->inner, last, count, 64 + size);
    sha256_finish(mac->outer, mac->inner, 8, 64 + 32);
}

// Derives ROMix's 128-byte block from the header with PBKDF2. `head` is the header's first 64
// bytes; `midstate` and `tail` are as for `sha256_header`.
KERNEL void expand(__global word *states, uint first, uint8 midstate, uint4 tail, uint16 head)
{
    __global word *state = new_state(states);
    word nonce = counting_from(first + (uint)get_global_id(0) * LANES);
    hmac salted;
    hmac_start(&salted, midstate, tail, nonce);
    UNROLLED for (int i = 0; i < 8; i++)
        INNER(state)[i * GROUP] = salted.inner[i], OUTER(state)[i * GROUP] = salted.outer[i];
    word w[16] = {SPREAD16(head)};
    sha256_compress(salted.inner, w);

    ROLLED for (uint block = 0; block < 4; block++) {
        const word last[5] = {tail.s0, tail.s1, tail.s2, swap_bytes(nonce), block + 1};
        hmac mac = salted;
        hmac_finish(&mac, last, 5, 80 + 4);
        UNROLLED for (int i = 0; i < 8; i++)
            state[(8 * block + i) * GROUP] = swap_bytes(mac.outer[i]);
    }
}

// Derives the 32-byte digest from the mixed block with PBKDF2, and reports the hits. It also writes
// out the whole digest of nonce `first`.
KERNEL void finish(__global const word *states, uint first, uint count, uint2 targets,
                   __global hit_list *hits, __global uint *digest)
{
    __global const word *state = STATE(states, get_group_id(0));
    uint index = get_global_id(0) * LANES;
    hmac mac;
    UNROLLED for (int i = 0; i < 8; i++)
        mac.inner[i] = INNER(state)[i * GROUP], mac.outer[i] = OUTER(state)[i * GROUP];

    ROLLED for (int block = 0; block < 2; block++) {
        word w[16];
        UNROLLED for (int i = 0; i < 16; i++) w[i] = swap_bytes(state[(16 * block + i) * GROUP]);
        sha256_compress(mac.inner, w);
    }
    const word block_number = 1;
    hmac_finish(&mac, &block_number, 1, 128 + 4);

    report_hits(hits, targets, swap_bytes(mac.outer[7]), first, index, count);
    if (index == 0) write_state(digest, mac.outer);
}
