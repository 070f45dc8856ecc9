// The explode and the main loop of cn/gpu, the CryptoNight variant that Ryo's source defines.
//
// An iteration reads a 64-byte line as four rows of four floats. It takes the rows in sixteen
// permutations, and puts each through a long chain of arithmetic, every step of which is rounded to
// nearest. The results are XORed back into the line, and also give the next address.
//
// A team of TEAM work-items shares a hash. On a GPU a team has sixteen, each with one permutation
// to compute and one word of the line to move. On a CPU it has one, which computes AT_ONCE
// permutations at a time in its vectors.

#include "cryptonight/hash.cl"
#include "lib/keccak.cl"

#pragma OPENCL FP_CONTRACT OFF

#if TEAM == 1
#define AT_ONCE 4
#define VECTOR(type) type##16
#else
#define AT_ONCE 1
#define VECTOR(type) type##4
#endif

#define MEMBER (get_local_id(0) % TEAM)
#define FOR_OWN_WORDS(i) UNROLLED for (uint i = MEMBER, left = 16 / TEAM; left; i++, left--)

// FORCED keeps some bits of each float and sets others, to hold its exponent in range. NORMALISED
// keeps the sign and the mantissa, and gives a magnitude from 2 to 4.
#if defined(__AMDGCN__) && AT_ONCE == 1
// AMD's compiler does not see that this is a bit-select, and before Vega it takes two instructions.
INLINE float forced(float x, uint kept, uint set)
{
    __asm__("v_bfi_b32 %0, %1, %2, %3" : "=v"(x) : "s"(kept & ~set), "v"(x), "v"(set));
    return x;
}

INLINE float4 FORCED(float4 v, uint kept, uint set)
{
    return (float4)(forced(v.x, kept, set), forced(v.y, kept, set),
                    forced(v.z, kept, set), forced(v.w, kept, set));
}
#else
#define FORCED(x, kept, set) VECTOR(as_float)(VECTOR(as_uint)(x) & (kept) | (set))
#endif
#define NORMALISED(x) FORCED(x, 0x807fffffu, 0x40000000u)

// A `floats` holds one row for each of AT_ONCE permutations, and the union reaches them singly.
typedef VECTOR(float) floats;
typedef union {
    floats all;
    float4 each[AT_ONCE];
} row_set;

#include "cryptonight/division.cl"

// A permutation lists its four rows in two bits each, with the first row lowest. Its seed is the
// value with which its chain starts.
__constant uint row_permutations[16] = {FLOAT_ORDERS};
__constant float seeds[16] = {FLOAT_SEEDS};

// Fills the scratchpad in chunks of 512 bytes. Each chunk is squeezed by three Keccak permutations
// from a copy of the state, into which the chunk's number has been XORed.
KERNEL void explode(STAGE_ARGUMENTS)
{
    uint n = get_global_id(0) / TEAM, end = min(TEAM * to, size / 32);
    ROLLED for (uint chunk = TEAM * from + MEMBER; chunk < end; chunk += TEAM) {
        __global ulong2 *out = (__global ulong2 *)SCRATCHPAD(n) + 32 * chunk;
        ulong s[25];
        UNROLLED for (int i = 0; i < 25; i++) s[i] = hashes[n].state[i];
        s[0] ^= chunk;
        ROLLED for (int part = 0; part < 3; part++) {
            keccak_f(s);
            UNROLLED for (int i = 0; i < 11; i++)
                if (i < 10 || part) *out++ = (ulong2)(s[2 * i], s[2 * i + 1]);
        }
    }
}

// Returns factor * squared^2, with its exponent forced so that it is neither zero nor infinite.
INLINE floats term(floats squared, floats factor)
{
    return FORCED(factor * (squared * squared), 0xfeffffffu, 0x00800000u);
}

// Runs the chain of arithmetic on rows that have already been permuted, starting from the seed `c`.
INLINE floats chain(const row_set rows[4], floats c, floats feedback)
{
    floats total = 0;
    ROLLED for (int round = 0; round < 4; round++) {
        floats numerator, denominator;
        // The eight turns take each rotation of the rows, first forwards and then backwards.
        UNROLLED for (int turn = 0; turn < 8; turn++) {
            int direction = turn < 4 ? 1 : -1, first = turn < 4 ? turn : 7 - turn;
            floats n = term(rows[first].all * c, rows[first + direction & 3].all + c);
            floats d = term(rows[first ^ 2].all * c, rows[first - direction & 3].all - c);
            numerator = turn ? numerator + n : n;
            denominator = turn ? denominator + d : d;
            c = c + feedback + 0.734375f + NORMALISED(n + d);
        }
        total += QUOTIENT(numerator, FORCED(denominator, 0xff7fffffu, 0x40000000u));
    }
    return NORMALISED(total);
}

// A team shares these values through local memory. The arrays of four have an element for each row,
// and the arrays of sixteen have one for each permutation.
typedef struct {
    float4 rows[4], results[16], sums[4];
    uint4 rotated[16], changes[4];
} team_state;

#define WORD(array, type, i) ((__local type *)(array))[i]

// Shares one permutation's result with the team. Each row has four permutations, and the k-th of
// them changes the row by its result, converted to integers and rotated by k bytes.
INLINE void share_result(__local team_state *team, uint permutation, float4 result)
{
    uint4 bits = as_uint4(convert_int4(result * 536870880.0f));
    team->results[permutation] = result;
    team->rotated[permutation] = convert_uint4(upsample(bits.yzwx, bits) >> 8 * (permutation % 4));
}

// Runs the chains of the permutations that fall to this work-item, and shares their results.
INLINE void run_chains(__local team_state *team, float4 feedback)
{
    ROLLED for (uint first = MEMBER, left = 16 / TEAM; left; first += AT_ONCE, left -= AT_ONCE) {
        row_set rows[4], c, feedbacks;
        UNROLLED for (uint k = 0; k < AT_ONCE; k++) {
            UNROLLED for (int i = 0; i < 4; i++)
                rows[i].each[k] = team->rows[row_permutations[first + k] >> 2 * i & 3];
            c.each[k] = seeds[first + k], feedbacks.each[k] = feedback;
        }
        c.all = chain(rows, c.all, feedbacks.all);
        UNROLLED for (uint k = 0; k < AT_ONCE; k++) share_result(team, first + k, c.each[k]);
    }
}

// Combines the four results that fall on one word of the line, and returns what to XOR into it.
INLINE uint gather(__local team_state *team, uint word)
{
    uint at = word / 4 * 16 + word % 4, change = 0;
    __local float *r = &WORD(team->results, float, at);
    WORD(team->sums, float, word) = (r[0] + r[4]) + (r[8] + r[12]);
    UNROLLED for (int k = 0; k < 4; k++) change ^= WORD(team->rotated, uint, at + 4 * k);
    return WORD(team->changes, uint, word) = change;
}

// Runs cn/gpu's main loop from iteration `from` up to, but not including, iteration `to`.
KERNEL void main_loop(STAGE_ARGUMENTS)
{
    __local team_state teams[GROUP / TEAM];
    __local team_state *own = teams + get_local_id(0) / TEAM;
    uint n = get_global_id(0) / TEAM, address = hashes[n].address;
    __global int *pad = (__global int *)SCRATCHPAD(n);
    int words[16 / TEAM];
    float4 feedback = from ? as_float4(hashes[n].extra) : (float4)(0);

    ROLLED for (uint iteration = from; iteration < to; iteration++) {
        __global int *line = pad + (address & mask) / 4;
        FOR_OWN_WORDS(i) WORD(own->rows, float, i) = words[left - 1] = line[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        run_chains(own, feedback);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_OWN_WORDS(i) line[i] = words[left - 1] ^ gather(own, i);
        barrier(CLK_LOCAL_MEM_FENCE);

        // The sum of all sixteen results is fed back into the next iteration. XORed with the values
        // that changed the line's rows, it also gives the next address.
        float4 sum = fabs((own->sums[0] + own->sums[1]) + (own->sums[2] + own->sums[3]));
        uint4 next = as_uint4(convert_int4(sum * 0x1p24f));
        UNROLLED for (int row = 0; row < 4; row++) next ^= own->changes[row];
        address = next.x ^ next.y ^ next.z ^ next.w;
        feedback = sum * 0x1p-6f;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (MEMBER == 0) hashes[n].address = address, hashes[n].extra = as_uint4(feedback);
}
