// scrypt-chacha is scrypt (RFC 7914) with r = 1 and p = 1, and with two substitutions. ChaCha20/8
// (Bernstein, "ChaCha, a variant of Salsa20") replaces Salsa20/8, and Keccak-512 replaces SHA-256.
//
// The header, of 80 or 84 bytes, is both the password and the salt, and its last word is the nonce.
// The host passes its first 16 words as `head`, the next four as `tail`, and its `size` in words.
//
// Three kernels run in turn over the same `states`. `expand` runs the first PBKDF2, `romix` is
// launched as often as it takes, and `finish` runs the second PBKDF2 and reports the hits.

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/keccak.cl"

INLINE void quarter_round(word x[16], int a, int b, int c, int d)
{
    x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 16);
    x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 12);
    x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 8);
    x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 7);
}

// Runs two rounds of ChaCha: one on the four columns, and then one on the four diagonals.
INLINE void double_round(word x[16])
{
    UNROLLED for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + i, 8 + i, 12 + i);
    UNROLLED for (int i = 0; i < 4; i++)
        quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
}

#include "lib/romix.cl"

// Absorbs the header's first 18 words, which make one whole Keccak block.
INLINE void absorb_head(word64 state[25], uint16 head, uint4 tail)
{
    const word block[RATE] = {SPREAD16(head), tail.s0, tail.s1};
    keccak_absorb(state, block);
}

// Fills `rest` with the words of the header that follow its first Keccak block, and puts the word
// `after` behind the nonce.
INLINE void header_rest(word rest[16], uint4 tail, uint size, word nonce, word after)
{
    UNROLLED for (int i = 0; i < 16; i++) rest[i] = 0;
    rest[0] = tail.s2;
    rest[1] = size == 20 ? nonce : (word)tail.s3;
    rest[2] = size == 20 ? after : nonce;
    rest[3] = after;
}

// Computes the key for HMAC (RFC 2104). A header is longer than a Keccak block, so the key is the
// header's hash.
INLINE void hmac_key(word key[16], uint16 head, uint4 tail, uint size, word nonce)
{
    word64 state[25];
    word rest[16];
    keccak_start(state);
    absorb_head(state, head, tail);
    header_rest(rest, tail, size, nonce, 0);
    keccak_finish(state, rest, size - RATE, key);
}

// `expand` saves HMAC's inner and outer sponges here once they have absorbed the key. Restoring
// them, instead of absorbing the key again, spares five permutations.
#define INNER(state) ((state) + HMAC_OFFSET)
#define OUTER(state) ((state) + HMAC_OFFSET + 50 * GROUP)

// Starts a sponge, absorbs the key XORed with HMAC's inner or outer pad, and saves the sponge.
INLINE void save_keyed_sponge(__global word *to, word64 sponge[25], const word key[16], uint pad)
{
    word block[RATE];
    UNROLLED for (int i = 0; i < 16; i++) block[i] = key[i] ^ pad;
    block[16] = block[17] = pad;
    keccak_start(sponge);
    keccak_absorb(sponge, block);
    UNROLLED for (int i = 0; i < 50; i++) to[i * GROUP] = to_word(sponge[i / 2] >> (i % 2 * 32));
}

INLINE void restore_sponge(word64 sponge[25], __global const word *from)
{
    UNROLLED for (int i = 0; i < 25; i++)
        sponge[i] = upsample(from[(2 * i + 1) * GROUP], from[2 * i * GROUP]);
}

// Ends HMAC's inner hash with `count` more words, and runs the outer one.
INLINE void hmac_finish(word64 inner[25], __global const word *state, word words[16], uint count)
{
    keccak_finish(inner, words, count, words);
    restore_sponge(inner, OUTER(state));
    keccak_finish(inner, words, 16, words);
}

// Derives ROMix's 128-byte block from the header with PBKDF2.
KERNEL void expand(__global word *states, uint first, uint16 head, uint4 tail, uint size)
{
    __global word *state = new_state(states);
    word nonce = counting_from(first + (uint)get_global_id(0) * LANES);
    word key[16];
    word64 salted[25];
    hmac_key(key, head, tail, size, nonce);
    save_keyed_sponge(OUTER(state), salted, key, 0x5c5c5c5cu);
    save_keyed_sponge(INNER(state), salted, key, 0x36363636u);
#ifndef IN_HALVES
    absorb_head(salted, head, tail);
#endif

    ROLLED for (uint block = 0; block < 2; block++) {
        word64 inner[25];
        word words[16];
#ifdef __AMDGCN__  // Hiding the pointer stops the compiler from keeping the address of every word.
        __asm__ volatile("" : "+v"(state));
#endif
#ifdef IN_HALVES  // These GPUs lack the registers for two sponges, so each block absorbs the salt.
        restore_sponge(inner, INNER(state));
        absorb_head(inner, head, tail);
#else
        UNROLLED for (int i = 0; i < 25; i++) inner[i] = salted[i];
#endif
        header_rest(words, tail, size, nonce, (block + 1) << 24);
        hmac_finish(inner, state, words, size - RATE + 1);
        UNROLLED for (int i = 0; i < 16; i++) state[(16 * block + i) * GROUP] = words[i];
    }
}

// Derives the 32-byte digest from the mixed block with PBKDF2, and reports the hits. It also writes
// out the whole digest of nonce `first`.
KERNEL void finish(__global const word *states, uint first, uint count, uint2 targets,
                   __global hit_list *hits, __global uint *digest)
{
    __global const word *state = STATE(states, get_group_id(0));
    uint index = get_global_id(0) * LANES;
    word words[RATE];
    word64 inner[25];
    restore_sponge(inner, INNER(state));

    UNROLLED for (int i = 0; i < RATE; i++) words[i] = state[i * GROUP];
    keccak_absorb(inner, words);
    UNROLLED for (int i = 0; i < 32 - RATE; i++) words[i] = state[(RATE + i) * GROUP];
    words[32 - RATE] = 1 << 24;  // PBKDF2 appends the block number, 1, in big-endian order.
    hmac_finish(inner, state, words, 32 - RATE + 1);

    report_hits(hits, targets, words[7], first, index, count);
    if (index == 0) write_digest(digest, words);
}
