// KawPow from the cache alone. Each work-item runs all 16 lanes, and derives the entries they read.
//
// Deriving takes nearly all the time. So the program is an argument, and no period needs a build.

#include "dag/common.cl"
#include "kawpow/ends.cl"
#define TABLE_SPACE __global
#include "kawpow/lane.cl"
#define ITEMS 4
#include "dag/items.cl"

KERNEL void search(SEARCH_PARAMETERS, uint2 entries, __global const uint16 *cache, uint2 rows,
                   __global const uint *table, __global const program_step *program, uint steps)
{
    if (get_global_id(0) >= count) return;
    uint seed[8], x[HASH_LANES][REGISTERS], mix[8], digest[8];
    make_seed(seed, header_hash, first + get_global_id(0), upper);
    ROLLED for (uint lane = 0; lane < HASH_LANES; lane++) fill_registers(x[lane], seed, lane);

    ROLLED for (uint round = 0; round < HASH_ROUNDS; round++) {
        item entry[ITEMS];
        derive_items(entry, remainder_of(x[round % HASH_LANES][0], entries) * ITEMS, cache, rows);
        ROLLED for (uint i = 0; i < steps; i++)
            ROLLED for (uint lane = 0; lane < HASH_LANES; lane++) {
                uint vector = (lane ^ round) % HASH_LANES;
                run_step(x[lane], program[i], table, &entry[vector / 4].words[vector % 4 * 4]);
            }
    }
    ROLLED for (int i = 0; i < 8; i++)
        mix[i] = fnv1a(fnv1a(FNV_BASIS, fold_registers(x[i])), fold_registers(x[i + 8]));
    make_digest(digest, header_hash, seed, mix);
    REPORT(digest);
}
