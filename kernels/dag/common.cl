// What all the kernels of Ethash and KawPow include.

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/header_hash.cl"
#include "lib/keccak.cl"
#include "lib/dataset.cl"

#define FNV_PRIME 0x01000193u
#define fnv(a, b) ((a) * FNV_PRIME ^ (b))
