// cn/gpu's explode and main loop.
//
// A pass reads a line of four rows of four floats, and puts sixteen orders of the rows through a
// long chain of arithmetic, every step of it rounded to nearest. A TEAM shares a hash. On a GPU it
// is sixteen, each with one order to compute and one word of the line to move. On a CPU it is one,
// which takes four orders at a time in its vectors.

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
#define FOR_OWN(i) UNROLLED for (uint i = MEMBER, left = 16 / TEAM; left; i++, left--)
#define FORCED(x, kept, set) VECTOR(as_float)(VECTOR(as_uint)(x) & (kept) | (set))
#define NORMALISED(x) FORCED(x, 0x807fffffu, 0x40000000u)

typedef VECTOR(float) floats;
typedef union {
    floats all;
    float4 order[AT_ONCE];
} orders;

__constant uint row_orders[16] = {FLOAT_ORDERS};  // Two bits to a row, the first lowest.
__constant float seeds[16] = {FLOAT_SEEDS};

// Each 512 bytes are squeezed from the state with their number XORed in.
KERNEL void explode(STEP_ARGUMENTS)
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

INLINE floats term(floats squared, floats factor)
{
    return FORCED(factor * (squared * squared), 0xfeffffffu, 0x00800000u);
}

INLINE floats chain(const orders rows[4], floats c, floats feedback)
{
    floats total = 0;
    ROLLED for (int round = 0; round < 4; round++) {
        floats above, below;
        UNROLLED for (int turn = 0; turn < 8; turn++) {  // Each rotation, forwards then backwards.
            int way = turn < 4 ? 1 : -1, first = turn < 4 ? turn : 7 - turn;
            floats n = term(rows[first].all * c, rows[first + way & 3].all + c);
            floats d = term(rows[first ^ 2].all * c, rows[first - way & 3].all - c);
            above = turn ? above + n : n;
            below = turn ? below + d : d;
            c = c + feedback + 0.734375f + NORMALISED(n + d);
        }
        total += above / FORCED(below, 0xff7fffffu, 0x40000000u);
    }
    return NORMALISED(total);
}

// What a team passes round. Arrays of four are by row, and those of sixteen by order.
typedef struct {
    float4 rows[4], results[16], sums[4];
    uint4 rotated[16], changes[4];
} board;

#define WORD(array, type, i) ((__local type *)(array))[i]

// Order k of a row changes it by its result as integers, rotated by k bytes.
INLINE void post_result(__local board *board, uint order, float4 result)
{
    uint4 bits = as_uint4(convert_int4(result * 536870880.0f));
    board->results[order] = result;
    board->rotated[order] = convert_uint4(upsample(bits.yzwx, bits) >> 8 * (order % 4));
}

INLINE void compute_orders(__local board *board, float4 feedback)
{
    ROLLED for (uint first = MEMBER, left = 16 / TEAM; left; first += AT_ONCE, left -= AT_ONCE) {
        orders rows[4], c, fed;
        UNROLLED for (uint k = 0; k < AT_ONCE; k++) {
            UNROLLED for (int i = 0; i < 4; i++)
                rows[i].order[k] = board->rows[row_orders[first + k] >> 2 * i & 3];
            c.order[k] = seeds[first + k], fed.order[k] = feedback;
        }
        c.all = chain(rows, c.all, fed.all);
        UNROLLED for (uint k = 0; k < AT_ONCE; k++) post_result(board, first + k, c.order[k]);
    }
}

// Joins the four results that fall on one word of the line, and returns the change to that word.
INLINE uint gather(__local board *board, uint word)
{
    uint at = word / 4 * 16 + word % 4, change = 0;
    __local float *r = &WORD(board->results, float, at);
    WORD(board->sums, float, word) = (r[0] + r[4]) + (r[8] + r[12]);
    UNROLLED for (int k = 0; k < 4; k++) change ^= WORD(board->rotated, uint, at + 4 * k);
    return WORD(board->changes, uint, word) = change;
}

KERNEL void walk(STEP_ARGUMENTS)
{
    __local board boards[GROUP / TEAM];
    __local board *own = boards + get_local_id(0) / TEAM;
    uint n = get_global_id(0) / TEAM, address = hashes[n].address;
    __global int *pad = (__global int *)SCRATCHPAD(n);
    int words[16 / TEAM];
    float4 feedback = from ? as_float4(hashes[n].extra) : (float4)(0);

    ROLLED for (uint pass = from; pass < to; pass++) {
        __global int *line = pad + (address & mask) / 4;
        FOR_OWN(i) WORD(own->rows, float, i) = words[left - 1] = line[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        compute_orders(own, feedback);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_OWN(i) line[i] = words[left - 1] ^ gather(own, i);
        barrier(CLK_LOCAL_MEM_FENCE);

        float4 sum = fabs((own->sums[0] + own->sums[1]) + (own->sums[2] + own->sums[3]));
        uint4 next = as_uint4(convert_int4(sum * 0x1p24f));
        UNROLLED for (int row = 0; row < 4; row++) next ^= own->changes[row];
        address = next.x ^ next.y ^ next.z ^ next.w;
        feedback = sum * 0x1p-6f;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (MEMBER == 0) hashes[n].address = address, hashes[n].extra = as_uint4(feedback);
}
