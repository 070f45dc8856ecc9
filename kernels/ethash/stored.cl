// Ethash with the whole dataset in a GPU's memory, where the rate of random reads sets the speed.
//
// Each work-item does the Keccak hashes for a nonce of its own. In between, a team of eight takes
// its eight nonces through the dataset together. Each member holds 16 bytes of a nonce's state, so
// the team reads a page in one transaction. It works on READS nonces at once to hide the latency.

#include "ethash/ends.cl"
#define TEAM 8
#include "lib/team.cl"

// A work-item's slot holds first its seed, and then its mix.
typedef union {
    uint4 vectors[4];
    uint words[16];
} slot;

// Turns the seeds in READS slots into mixes.
INLINE void mix_pages(__local slot *slots, __local board *boards, const part parts[PARTS],
                      uint2 pages)
{
    uint4 state[READS];
    uint first_word[READS];
    UNROLLED for (int n = 0; n < READS; n++) {
        state[n] = slots[n].vectors[MEMBER % 4];
        first_word[n] = slots[n].words[0];
    }
    ROLLED for (uint four = 0; four < ACCESSES; four += 4)
        UNROLLED for (uint w = 0; w < 4; w++) {
            // Access i is steered by word i mod 32 of the state, which only one member holds.
            uint page[READS];
            UNROLLED for (int n = 0; n < READS; n++) {
                uint words[4] = {state[n].x, state[n].y, state[n].z, state[n].w};
                page[n] = remainder_of(fnv((four + w) ^ first_word[n], words[w]), pages);
            }
            broadcast(page, READS, four / 4 % TEAM, w, boards);
            uint4 read[READS];
            UNROLLED for (int n = 0; n < READS; n++)
                read[n] = read_dataset(parts, page[n] * TEAM + MEMBER);
            UNROLLED for (int n = 0; n < READS; n++) state[n] = fnv(state[n], read[n]);
        }
    UNROLLED for (int n = 0; n < READS; n++) slots[n].words[MEMBER] = compress(state[n]);
}

KERNEL void search(SEARCH_PARAMETERS, uint2 pages, PART_PARAMETERS)
{
    __local slot slots[GROUP];
    __local board boards[GROUP / TEAM];
    const part parts[PARTS] = {PART_NAMES};
    __local slot *own = &slots[get_local_id(0)];

    uint seed[16], mix[8], digest[8];
    make_seed(seed, header_hash, first + get_global_id(0), upper);
    UNROLLED for (int i = 0; i < 16; i++) own->words[i] = seed[i];
    team_barrier();
    ROLLED for (uint n = 0; n < TEAM; n += READS)
        mix_pages(&slots[FIRST_MEMBER + n], boards, parts, pages);
    team_barrier();
    UNROLLED for (int i = 0; i < 8; i++) mix[i] = own->words[i];
    make_digest(digest, seed, mix);
    REPORT(digest);
}
