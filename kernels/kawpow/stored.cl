// KawPow with the whole dataset in a GPU's memory.
//
// The host defines PROGRAM, one period's steps. Their fields are constants, so the compiler turns
// them into straight-line code and the registers of the hash become registers of the GPU.
//
// Each work-item does the Keccak permutations for a nonce of its own. In between, a team takes its
// members' nonces through the rounds one at a time. Each member runs READS of the 16 lanes, and so
// has that many reads of the dataset under way.

#include "dag/common.cl"
#include "kawpow/ends.cl"
#define TABLE_SPACE __local
#include "kawpow/lane.cl"
#define TEAM (HASH_LANES / READS)
#include "lib/team.cl"

#define EACH_LANE UNROLLED for (uint k = 0; k < READS; k++)
#define LANE (MEMBER + k * TEAM)
#define STEP(kind, destination, a, b, operation, merge, rotation)                             \
    EACH_LANE run_step(x[k], (program_step){kind, destination, a, b, operation, merge, rotation}, \
                       table, entry[k]);

// `round` is the number of the round, mod 16.
INLINE void run_round(uint x[READS][REGISTERS], uint round, __local const uint *table,
                      __local board *boards, const part parts[PARTS], uint2 entries)
{
    // Register 0 of the lane `round` chooses the entry.
    uint chooser = x[0][0];
    EACH_LANE if (round / TEAM == k) chooser = x[k][0];
    broadcast(&chooser, 1, round % TEAM, round, boards);
    uint start = remainder_of(chooser, entries) * HASH_LANES;

    // The entry is read first and used last, so that the other steps hide its latency.
    uint entry[READS][4];
    EACH_LANE {
        uint4 v = read_dataset(parts, start + (LANE ^ round));
        entry[k][0] = v.x, entry[k][1] = v.y, entry[k][2] = v.z, entry[k][3] = v.w;
    }
#ifdef __AMDGCN__  // AMD's compiler would otherwise move the read down among the steps.
#if __has_builtin(__builtin_amdgcn_sched_barrier)
    __builtin_amdgcn_sched_barrier(0);
#endif
#endif
    PROGRAM
}

// Intel's GPUs have too few registers to keep the mix in them for every program.
#if defined(HAS_SHUFFLE) && defined(__AMDGCN__)
#define FOLD_IN_REGISTERS

// Folds lanes i and i + 8 into word i of the mix, which only the member `owner` keeps. The table
// then has local memory to itself, so more work-groups fit on a compute unit.
INLINE void fold_lanes(uint mix[8], uint x[READS][REGISTERS], uint owner)
{
    uint folded[READS];
    EACH_LANE folded[k] = fold_registers(x[k]);
    EACH_LANE if (k * TEAM < 8) {
        uint upper = shuffle_word(folded[k + 8 / TEAM], (MEMBER + 8) % TEAM);
        folded[k] = fnv1a(fnv1a(FNV_BASIS, folded[k]), upper);
    }
    UNROLLED for (uint i = 0; i < 8; i++) {
        uint pair = shuffle_word(folded[i / TEAM], i % TEAM);
        if (MEMBER == owner) mix[i] = pair;
    }
}
#else
// Folds lanes i and i + 8 into word i of the mix.
INLINE void fold_lanes(__local uint mix[8], uint x[READS][REGISTERS])
{
    uint folded[READS];
    EACH_LANE folded[k] = fold_registers(x[k]);
    EACH_LANE if (LANE < 8) mix[LANE] = fnv1a(FNV_BASIS, folded[k]);
    team_barrier();
    EACH_LANE if (LANE >= 8) mix[LANE - 8] = fnv1a(mix[LANE - 8], folded[k]);
}
#endif

KERNEL void search(SEARCH_PARAMETERS, uint2 entries, PART_PARAMETERS)
{
    __local uint table[TABLE_WORDS], mixes[GROUP][8];
    __local board boards[GROUP / TEAM];
    const part parts[PARTS] = {PART_NAMES};
    for (uint i = get_local_id(0); i < TABLE_WORDS / 4; i += GROUP)
        vstore4(read_dataset(parts, i), i, table);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint seed[8], mix[8], digest[8];
    make_seed(seed, header_hash, first + get_global_id(0), upper);
    ROLLED for (uint owner = 0; owner < TEAM; owner++) {
        uint x[READS][REGISTERS], owners_seed[2] = {seed[0], seed[1]};
        broadcast(owners_seed, 2, owner, 1, boards);  // The turn is odd, because round 0 follows.
        EACH_LANE fill_registers(x[k], owners_seed, LANE);
        ROLLED for (uint done = 0; done < HASH_ROUNDS; done += HASH_LANES)
            ROLLED for (uint round = 0; round < HASH_LANES && round < HASH_ROUNDS; round++)
                run_round(x, round, table, boards, parts, entries);
#ifdef FOLD_IN_REGISTERS
        fold_lanes(mix, x, owner);
#else
        fold_lanes(mixes[FIRST_MEMBER + owner], x);
#endif
    }
#ifndef FOLD_IN_REGISTERS
    team_barrier();
    UNROLLED for (int i = 0; i < 8; i++) mix[i] = mixes[get_local_id(0)][i];
#endif
    make_digest(digest, header_hash, seed, mix);
    REPORT(digest);
}
