// CryptoNight's explode and implode (CryptoNote Standard 008), which fill the scratchpad from the
// Keccak state and fold it back in. Both put a text of eight 16-byte cells through ten AES rounds
// for each 128-byte line of the scratchpad.
//
// A team of TEAM work-items shares a hash. On a GPU a team has eight, which move a whole line at a
// time. On a CPU it has one, whose eight independent chains of AES rounds overlap.
//
// The host defines MIX as 1 for cn-heavy and cn/gpu, which also mix the cells with one another.

#include "cryptonight/hash.cl"
#include "lib/aes.cl"
#include "lib/shuffle.cl"

#define OWN_CELLS (8 / TEAM)
#define FOR_OWN_CELLS(i) UNROLLED for (uint i = 0; i < OWN_CELLS; i++)
#define MEMBER (get_local_id(0) % TEAM)
#define MIX_ROUNDS (MIX ? 16 : 0)

#if GPU || X86_AES
#define KEY_LOOP UNROLLED
#else
#define KEY_LOOP ROLLED
#endif

INLINE void encrypt(aes_table table, uint4 text[OWN_CELLS], const uint4 keys[10])
{
    KEY_LOOP for (uint key = 0; key < 10; key++)
        FOR_OWN_CELLS(i) text[i] = aes_round(table, text[i], keys[key]);
}

// With MIX, XORs each cell of the text with the next one. The team passes cells by shuffles if it
// can, and otherwise through `exchange`, which takes local memory beside the 32 KiB of AES tables.
INLINE void mix_cells(uint4 text[OWN_CELLS], __local uint4 *exchange)
{
#if MIX && TEAM > 1 && defined(HAS_SHUFFLE)
    uint next = (MEMBER + 1) % TEAM;
    text[0] ^= (uint4)(shuffle_word(text[0].x, next), shuffle_word(text[0].y, next),
                       shuffle_word(text[0].z, next), shuffle_word(text[0].w, next));
#elif MIX
    __local uint4 *line = exchange + get_local_id(0) / TEAM * 8;
    FOR_OWN_CELLS(i) line[MEMBER + i] = text[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_OWN_CELLS(i) text[i] ^= line[(MEMBER + i + 1) % 8];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// Writes lines `from` to `to` of the scratchpad. With MIX, the text is first encrypted and mixed
// MIX_ROUNDS times.
KERNEL void explode(STAGE_ARGUMENTS)
{
    __local uint table_space[256 * AES_COPIES];
    __local uint4 exchange[GROUP * OWN_CELLS];
    aes_table table = load_aes_table(table_space);
    uint n = get_global_id(0) / TEAM;
    __global uint4 *pad = SCRATCHPAD(n) + MEMBER, *saved = hashes[n].text + MEMBER;
    uint4 keys[10], text[OWN_CELLS];
    UNROLLED for (int i = 0; i < 10; i++) keys[i] = hashes[n].explode_keys[i];
    FOR_OWN_CELLS(i) text[i] = saved[i];

    ROLLED for (uint left = from == 0 ? MIX_ROUNDS : 0; left; left--) {
        encrypt(table, text, keys);
        mix_cells(text, exchange);
    }
    ROLLED for (uint line = from; line < to; line++) {
        encrypt(table, text, keys);
        FOR_OWN_CELLS(i) pad[8 * line + i] = text[i];
    }
    FOR_OWN_CELLS(i) saved[i] = text[i];
}

// XORs lines `from` to `to` of the scratchpad into the text, and encrypts the text after each. With
// MIX, the host lets the count run through the scratchpad twice, and then on for MIX_ROUNDS more,
// in which the text is only encrypted and mixed.
KERNEL void implode(STAGE_ARGUMENTS)
{
    __local uint table_space[256 * AES_COPIES];
    __local uint4 exchange[GROUP * OWN_CELLS];
    aes_table table = load_aes_table(table_space);
    uint n = get_global_id(0) / TEAM;
    __global uint4 *pad = SCRATCHPAD(n) + MEMBER;
    __global uint4 *saved = (__global uint4 *)(hashes[n].state + 8) + MEMBER;
    uint4 keys[10], text[OWN_CELLS], next[OWN_CELLS];
    UNROLLED for (int i = 0; i < 10; i++) keys[i] = hashes[n].implode_keys[i];
    FOR_OWN_CELLS(i) text[i] = saved[i], next[i] = pad[(8 * from & size - 1) + i];

    ROLLED for (uint line = from; line < to; line++) {
        FOR_OWN_CELLS(i) {
            if (8 * line < 2 * size) text[i] ^= next[i];
            // The next line loads while this one is being encrypted.
            next[i] = pad[(8 * line + 8 & size - 1) + i];
        }
        encrypt(table, text, keys);
        mix_cells(text, exchange);
    }
    FOR_OWN_CELLS(i) saved[i] = text[i];
}
