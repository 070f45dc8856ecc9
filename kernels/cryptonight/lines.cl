// Explode and implode: eight cells of text, encrypted once for each 128-byte line.
//
// A TEAM of work-items shares a hash. On a GPU it is eight, who move a whole line at a time. On a
// CPU it is one, whose eight chains of rounds overlap.

#include "cryptonight/hash.cl"
#include "lib/aes.cl"

#define OWN (8 / TEAM)
#define FOR_OWN_CELLS(i) UNROLLED for (uint i = 0; i < OWN; i++)
#define MEMBER (get_local_id(0) % TEAM)
#define STIRS (MIX ? 16 : 0)

#if GPU || X86_AES
#define OVER_KEYS UNROLLED
#else
#define OVER_KEYS ROLLED
#endif

INLINE void encrypt(aes_table table, uint4 text[OWN], const uint4 keys[10])
{
    OVER_KEYS for (uint key = 0; key < 10; key++)
        FOR_OWN_CELLS(i) text[i] = aes_round(table, text[i], keys[key]);
}

// XORs each cell with the next.
INLINE void mix_cells(uint4 text[OWN], __local uint4 *posted)
{
#if MIX
    __local uint4 *line = posted + get_local_id(0) / TEAM * 8;
    FOR_OWN_CELLS(i) line[MEMBER + i] = text[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_OWN_CELLS(i) text[i] ^= line[(MEMBER + i + 1) % 8];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

KERNEL void explode(STEP_ARGUMENTS)
{
    __local uint space[256 * AES_COPIES];
    __local uint4 posted[GROUP * OWN];
    aes_table table = load_aes_table(space);
    uint n = get_global_id(0) / TEAM;
    __global uint4 *pad = SCRATCHPAD(n) + MEMBER, *kept = hashes[n].text + MEMBER;
    uint4 keys[10], text[OWN];
    UNROLLED for (int i = 0; i < 10; i++) keys[i] = hashes[n].explode_keys[i];
    FOR_OWN_CELLS(i) text[i] = kept[i];

    ROLLED for (uint stirs = from == 0 ? STIRS : 0; stirs; stirs--) {
        encrypt(table, text, keys);
        mix_cells(text, posted);
    }
    ROLLED for (uint line = from; line < to; line++) {
        encrypt(table, text, keys);
        FOR_OWN_CELLS(i) pad[8 * line + i] = text[i];
    }
    FOR_OWN_CELLS(i) kept[i] = text[i];
}

// With MIX, positions go through the scratchpad twice, and on past its end to stir.
KERNEL void implode(STEP_ARGUMENTS)
{
    __local uint space[256 * AES_COPIES];
    __local uint4 posted[GROUP * OWN];
    aes_table table = load_aes_table(space);
    uint n = get_global_id(0) / TEAM;
    __global uint4 *pad = SCRATCHPAD(n) + MEMBER;
    __global uint4 *kept = (__global uint4 *)(hashes[n].state + 8) + MEMBER;
    uint4 keys[10], text[OWN], coming[OWN];
    UNROLLED for (int i = 0; i < 10; i++) keys[i] = hashes[n].implode_keys[i];
    FOR_OWN_CELLS(i) text[i] = kept[i], coming[i] = pad[(8 * from & size - 1) + i];

    ROLLED for (uint line = from; line < to; line++) {
        FOR_OWN_CELLS(i) {
            if (8 * line < 2 * size) text[i] ^= coming[i];
            coming[i] = pad[(8 * line + 8 & size - 1) + i];  // It loads during the encryption.
        }
        encrypt(table, text, keys);
        mix_cells(text, posted);
    }
    FOR_OWN_CELLS(i) kept[i] = text[i];
}
