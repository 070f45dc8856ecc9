// The main loop of every variant but cn/gpu.
//
// A pass waits twice for memory at a random place, and little else counts. So whatever a variant
// adds is done between asking for a cell and using it, wherever that is possible. A GPU fills the
// waits with other work-items. On a CPU a work-item has WALKERS hashes, which take turns.

#include "cryptonight/hash.cl"
#include "lib/aes.cl"
#include "cryptonight/arithmetic.cl"

#if WALKERS <= 4  // More would not fit the registers.
#define IN_TURN(i) UNROLLED for (uint i = 0; i < WALKERS; i++)
#else
#define IN_TURN(i) ROLLED for (uint i = 0; i < WALKERS; i++)
#endif

// A lone hash runs half of cn/r's program in each wait. Several run it together, before the pass.
#define PROGRAM_IN_WAITS (WALKERS == 1 ? PROGRAM : 0)
#define PROGRAM_AHEAD (WALKERS == 1 ? 0 : PROGRAM)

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

// A hash in the main loop.
typedef struct {
    scratchpad pad;
    ulong2 a, b, b1, c;
    uint4 extra;
    ulong tweak, salt;
    uint mask, address;
} walker;

// Has a cell on its way while the others take their turns. A CPU looks too few instructions ahead
// to do that unasked.
INLINE void send_for(__private walker *w, uint address)
{
#if WALKERS > 1 && NATIVE
    __builtin_prefetch(w->pad + (address & w->mask) / 16);
#elif WALKERS > 1
    prefetch(w->pad + (address & w->mask) / 16, 1);
#endif
}

// A pass's first access, which encrypts a cell.
INLINE void encrypt_cell(__private walker *w, aes_table table, __local machine *machine,
                         uint length)
{
    ulong2 cells[4];
    uint p = (w->address & w->mask) / 16;
    fetch(cells, w->pad, p);
    w->salt = ROOT    ? as_ulong(w->extra.lo) ^ (ulong)w->extra.z << 32
            : PROGRAM ? as_ulong(w->extra.even + w->extra.odd) : 0;
    if (PROGRAM_IN_WAITS) {
        load_registers(machine, 0, w->extra, w->a, w->b, w->b1);
        run_program(machine, 0, length / 2);
    }
    uint4 cell = as_uint4(cells[0]);
    if (CONCEAL) {
        uint4 noise = as_uint4(convert_int4(normalised(as_float4(w->extra)) * SCALE));
        w->extra = as_uint4(stirred_noise(as_float4(w->extra), cell));
        cell ^= noise;
    }
    w->c = as_ulong2(TUBE ? tube_round(table, cell, as_uint4(w->a))
                          : aes_round(table, cell, as_uint4(w->a)));
    if (SHUFFLE) shuffle_cells(w->pad, p, cells, w->a, w->b, w->b1);
    if (PROGRAM) w->c ^= cells[1] ^ cells[2] ^ cells[3];
    w->pad[p] = TWEAK ? tweaked(w->b ^ w->c) : w->b ^ w->c;
    send_for(w, w->c.x);
}

// Its second, which multiplies by one.
INLINE void multiply_cell(__private walker *w, uint turn, __local machine *machine, uint length)
{
    ulong2 a = w->a, c = w->c, cells[4];
    uint q = ((uint)c.x & w->mask) / 16;
    fetch(cells, w->pad, q);
    if (ROOT) w->extra = divide_and_root(c, w->extra.z);
    if (PROGRAM_IN_WAITS) run_program(machine, length / 2, length);
    if (PROGRAM) w->extra = program_results(machine, turn);
    ulong2 d = cells[0] ^ (ulong2)(w->salt, 0);
    ulong2 product = wide_product(c.x, d.x);
    if (ROOT) cells[1] ^= product, product ^= cells[2];
    if (SHUFFLE) shuffle_cells(w->pad, q, cells, a, w->b, w->b1);
    if (PROGRAM) c ^= cells[1] ^ cells[2] ^ cells[3], a ^= as_ulong2(w->extra).yx;
    a += product;
    w->pad[q] = a ^ (ulong2)(0, (TWEAK ? w->tweak : 0) ^ (FOLD ? a.x : 0));
    w->a = a ^ d, w->b1 = w->b, w->b = c;
    send_for(w, w->address = w->a.x);
}

// The heavy variants' third, which divides one.
INLINE void divide_cell(__private walker *w)
{
    scratchpad at = w->pad + (w->address & w->mask) / 16;
    ulong2 cell = *at;
    int divisor = cell.y;
    long quotient = (long)cell.x / (divisor | 5);
    *at = cell ^ (ulong2)(quotient, 0);
    send_for(w, w->address = (INVERT ? ~divisor : divisor) ^ quotient);
}

KERNEL void walk(STEP_ARGUMENTS, program given)
{
    __local uint space[256 * AES_COPIES];
    __local machine machine;
    if (PROGRAM)
        for (uint i = get_local_id(0); i < given.length; i += GROUP)
            machine.code[i] = given.code[i];
    aes_table table = load_aes_table(space);

    __global hash *own = hashes + get_global_id(0) * WALKERS;
    walker w[WALKERS];
    IN_TURN(i) {
        w[i].pad = (scratchpad)SCRATCHPAD((uint)get_global_id(0) * WALKERS + i), w[i].mask = mask;
        w[i].a = own[i].a, w[i].b = own[i].b, w[i].b1 = own[i].b1;
        w[i].extra = CONCEAL && from == 0 ? (uint4)(0) : own[i].extra;
        w[i].tweak = own[i].state[25], w[i].address = own[i].address;
    }
    ROLLED for (uint pass = from; pass < to; pass++) {
        if (PROGRAM_AHEAD) {
            IN_TURN(i) load_registers(&machine, i, w[i].extra, w[i].a, w[i].b, w[i].b1);
            run_program(&machine, 0, given.length);
        }
        IN_TURN(i) encrypt_cell(w + i, table, &machine, given.length);
        IN_TURN(i) multiply_cell(w + i, i, &machine, given.length);
        if (DIVIDE) IN_TURN(i) divide_cell(w + i);
    }
    IN_TURN(i) {
        own[i].a = w[i].a, own[i].b = w[i].b, own[i].b1 = w[i].b1;
        own[i].extra = w[i].extra, own[i].address = w[i].address;
    }
}
