// The main loop of every variant but cn/gpu, a hash to each work-item.
//
// A pass waits twice for memory at a random place, and little else counts. So whatever a variant
// adds is done between asking for a cell and using it, wherever that is possible.

#include "cryptonight/hash.cl"
#include "lib/aes.cl"
#include "cryptonight/arithmetic.cl"

typedef __global ulong2 *scratchpad;

// The cell at `at`, and for the variants that shuffle, its three neighbours.
INLINE void fetch(ulong2 cells[4], scratchpad pad, uint at)
{
    UNROLLED for (uint i = 0; i < (SHUFFLE ? 4 : 1); i++) cells[i] = pad[at ^ i];
}

INLINE void shuffle_cells(scratchpad pad, uint at, const ulong2 cells[4],
                          ulong2 a, ulong2 b, ulong2 b1)
{
    pad[at ^ 1] = cells[REVERSE ? 1 : 3] + b1;
    pad[at ^ 2] = cells[REVERSE ? 3 : 1] + b;
    pad[at ^ 3] = cells[2] + a;
}

INLINE uint4 tube_round(aes_table table, uint4 s, uint4 key)
{
    s = ~s;
    s.x ^= key.x ^= aes_column(table, s.x, s.y, s.z, s.w);
    s.y ^= key.y ^= aes_column(table, s.y, s.z, s.w, s.x);
    s.z ^= key.z ^= aes_column(table, s.z, s.w, s.x, s.y);
    key.w ^= aes_column(table, s.w, s.x, s.y, s.z);
    return key;
}

// Bits 0, 4 and 5 of byte 11 choose what its bits 4 and 5 are XORed with.
INLINE ulong2 tweaked(ulong2 cell)
{
    uint byte = cell.y >> 24, choice = (byte >> 3 & 6) | (byte & 1);
    cell.y ^= (0x13110301u >> 4 * choice & 3) << 28;
    return cell;
}

KERNEL void walk(STEP_ARGUMENTS, program given)
{
    __local uint space[256 * AES_COPIES];
    __local machine machine;
    if (PROGRAM)
        for (uint i = get_local_id(0); i < given.length; i += GROUP)
            machine.code[i] = given.code[i];
    aes_table table = load_aes_table(space);

    __global hash *own = hashes + get_global_id(0);
    scratchpad pad = (scratchpad)SCRATCHPAD((uint)get_global_id(0));
    ulong2 a = own->a, b = own->b, b1 = own->b1, cells[4];
    uint4 extra = CONCEAL && from == 0 ? (uint4)(0) : own->extra;
    ulong tweak = own->state[25];
    uint address = own->address;

    ROLLED for (uint pass = from; pass < to; pass++) {
        uint p = (address & mask) / 16;
        fetch(cells, pad, p);
        ulong salt = ROOT    ? as_ulong(extra.lo) ^ (ulong)extra.z << 32
                   : PROGRAM ? as_ulong(extra.even + extra.odd) : 0;
        if (PROGRAM) {
            load_registers(&machine, extra, a, b, b1);
            run_program(&machine, 0, given.length / 2);
        }
        uint4 cell = as_uint4(cells[0]);
        if (CONCEAL) {
            uint4 noise = as_uint4(convert_int4(normalised(as_float4(extra)) * SCALE));
            extra = as_uint4(stirred_noise(as_float4(extra), cell));
            cell ^= noise;
        }
        ulong2 c = as_ulong2(TUBE ? tube_round(table, cell, as_uint4(a))
                                  : aes_round(table, cell, as_uint4(a)));
        if (SHUFFLE) shuffle_cells(pad, p, cells, a, b, b1);
        if (PROGRAM) c ^= cells[1] ^ cells[2] ^ cells[3];
        pad[p] = TWEAK ? tweaked(b ^ c) : b ^ c;

        uint q = ((uint)c.x & mask) / 16;
        fetch(cells, pad, q);
        if (ROOT) extra = divide_and_root(c, extra.z);
        if (PROGRAM) extra = run_program(&machine, given.length / 2, given.length);
        ulong2 d = cells[0] ^ (ulong2)(salt, 0);
        ulong2 product = (ulong2)(mul_hi(c.x, d.x), c.x * d.x);
        if (ROOT) cells[1] ^= product, product ^= cells[2];
        if (SHUFFLE) shuffle_cells(pad, q, cells, a, b, b1);
        if (PROGRAM) c ^= cells[1] ^ cells[2] ^ cells[3], a ^= as_ulong2(extra).yx;
        a += product;
        pad[q] = a ^ (ulong2)(0, (TWEAK ? tweak : 0) ^ (FOLD ? a.x : 0));
        a ^= d, b1 = b, b = c;

        address = a.x;
        if (DIVIDE) {
            ulong2 third = pad[(address & mask) / 16];
            int divisor = third.y;
            long quotient = (long)third.x / (divisor | 5);
            pad[(address & mask) / 16] = third ^ (ulong2)(quotient, 0);
            address = (INVERT ? ~divisor : divisor) ^ quotient;
        }
    }
    own->a = a, own->b = b, own->b1 = b1, own->extra = extra, own->address = address;
}
