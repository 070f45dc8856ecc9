// Ethash from the cache alone. Each work-item derives the 64 pages that its nonce reads.

#include "ethash/ends.cl"
#define ITEMS 2
#include "dag/items.cl"

KERNEL void search(SEARCH_PARAMETERS, uint2 pages, __global const uint16 *cache, uint2 rows)
{
    if (get_global_id(0) >= count) return;
    uint seed[16], state[32], mix[8], digest[8];
    make_seed(seed, header_hash, first + get_global_id(0), upper);
    for (int w = 0; w < 32; w++) state[w] = seed[w % 16];

    ROLLED for (uint i = 0; i < ACCESSES; i++) {
        item page[ITEMS];
        uint number = remainder_of(fnv(i ^ seed[0], state[i % 32]), pages);
        derive_items(page, number * ITEMS, cache, rows);
        for (int w = 0; w < 32; w++) state[w] = fnv(state[w], page[w / 16].words[w % 16]);
    }
    for (int k = 0; k < 8; k++) mix[k] = compress(vload4(k, state));
    make_digest(digest, seed, mix);
    REPORT(digest);
}
