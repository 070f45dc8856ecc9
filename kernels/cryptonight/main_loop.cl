// CryptoNight's main loop (CryptoNote Standard 008), for every variant but cn/gpu.
//
// An iteration waits twice for memory at a random address, and little else affects its speed. So
// whatever a variant adds is done between requesting a cell and using it, wherever that is
// possible. A GPU fills the waits with other work-items. On a CPU a work-item interleaves WAYS
// hashes, a number that the host defines; on a GPU it is 1.
//
// The host defines each of these rules as 0 or 1:
//
//   TWEAK    Both stores are altered, as in Monero's variant 1.
//   FOLD     The second store also XORs its low word into its high word.
//   SHUFFLE  Each access also shuffles the three neighbouring cells, as in Monero's variant 2.
//   REVERSE  That shuffle takes its cells in the other order.
//   ROOT     Each iteration has a division and a square root, as in Monero's variant 2.
//   PROGRAM  Each iteration runs a random program, which the block's height chooses (cn/r).
//   DIVIDE   Each iteration ends with a third access and a signed division (cn-heavy).
//   INVERT   The address after that division comes from the complement of the divisor.
//   TUBE     The AES round is the altered one of cn-heavy/tube.
//   CONCEAL  Floating-point noise goes into the cell before the AES round (cn/ccx).

#include "cryptonight/hash.cl"
#include "lib/aes.cl"
#include "cryptonight/arithmetic.cl"

// Loops over the WAYS interleaved hashes are unrolled for up to four, which fill the registers.
#if WAYS <= 4
#define FOR_WAYS(i) UNROLLED for (uint i = 0; i < WAYS; i++)
#else
#define FOR_WAYS(i) ROLLED for (uint i = 0; i < WAYS; i++)
#endif

// A lone hash runs half of cn/r's program in each of its two waits for memory. Interleaved hashes
// run the whole of it together, at the start of the iteration.
#define PROGRAM_IN_WAITS (WAYS == 1 ? PROGRAM : 0)
#define PROGRAM_AHEAD (WAYS == 1 ? 0 : PROGRAM)

typedef __global ulong2 *scratchpad;

// The main loop keeps these variables for each hash. Most are described in hash.cl.
typedef struct {
    scratchpad pad;
    ulong2 a, b, b1, c;  // The AES round's result, c, becomes the next b.
    uint4 extra;
    ulong tweak, salt;  // The salt is XORed into the cell that the multiplication reads.
    uint mask, address;
} loop_state;

// Loads the cell with index `at`, and its three neighbours too if the variant shuffles them.
INLINE void load_cells(ulong2 cells[4], scratchpad pad, uint at)
{
    UNROLLED for (uint i = 0; i < (SHUFFLE ? 4 : 1); i++) cells[i] = pad[at ^ i];
}

// Starts to load a cell, so that it arrives while the other hashes take their turns. A CPU looks
// too few instructions ahead to do that by itself.
INLINE void prefetch_cell(__private loop_state *s, uint address)
{
#if WAYS > 1 && NATIVE
    __builtin_prefetch(s->pad + (address & s->mask) / 16);
#elif WAYS > 1
    prefetch(s->pad + (address & s->mask) / 16, 1);
#endif
}

// Stores the three neighbours of cell `at` in a new order, adding b1, b or a to each.
INLINE void shuffle_cells(scratchpad pad, uint at, const ulong2 cells[4],
                          ulong2 a, ulong2 b, ulong2 b1)
{
    pad[at ^ 1] = cells[REVERSE ? 1 : 3] + b1;
    pad[at ^ 2] = cells[REVERSE ? 3 : 1] + b;
    pad[at ^ 3] = cells[2] + a;
}

// Runs the AES round of cn-heavy/tube. It complements its input, and XORs each column of its output
// back into the input before it computes the next.
INLINE uint4 tube_round(aes_table table, uint4 s, uint4 key)
{
    s = ~s;
    s.x ^= key.x ^= aes_column(table, s.x, s.y, s.z, s.w);
    s.y ^= key.y ^= aes_column(table, s.y, s.z, s.w, s.x);
    s.z ^= key.z ^= aes_column(table, s.z, s.w, s.x, s.y);
    key.w ^= aes_column(table, s.w, s.x, s.y, s.z);
    return key;
}

// Applies variant 1's tweak to a cell: bits 0, 4 and 5 of byte 11 choose a value from a table, and
// that is XORed into bits 4 and 5 of the same byte.
INLINE ulong2 tweaked(ulong2 cell)
{
    uint byte = cell.y >> 24, choice = (byte >> 3 & 6) | (byte & 1);
    cell.y ^= (0x13110301u >> 4 * choice & 3) << 28;
    return cell;
}

// Returns the salt, which comes from the last iteration's division and root, or from its program.
INLINE ulong salt_from(uint4 extra)
{
    return ROOT    ? as_ulong(extra.lo) ^ (ulong)extra.z << 32
         : PROGRAM ? as_ulong(extra.even + extra.odd) : 0;
}

// Returns the cell XORed with cn/ccx's noise, and updates the noise from the cell as it was.
INLINE uint4 with_noise(__private loop_state *s, uint4 cell)
{
    uint4 noise = as_uint4(convert_int4(normalised(as_float4(s->extra)) * FLOAT_TO_INT));
    s->extra = as_uint4(next_noise(as_float4(s->extra), cell));
    return cell ^ noise;
}

// Runs the first half of an iteration: one AES round on a scratchpad cell, with a as the key.
INLINE void encrypt_cell(__private loop_state *s, aes_table table, __local interpreter *vm,
                         uint program_length)
{
    ulong2 cells[4];
    uint at = (s->address & s->mask) / 16;
    load_cells(cells, s->pad, at);

    s->salt = salt_from(s->extra);
    if (PROGRAM_IN_WAITS) {
        load_registers(vm, 0, s->extra, s->a, s->b, s->b1);
        run_program(vm, 0, program_length / 2);
    }

    uint4 cell = as_uint4(cells[0]);
    if (CONCEAL) cell = with_noise(s, cell);
    s->c = as_ulong2(TUBE ? tube_round(table, cell, as_uint4(s->a))
                          : aes_round(table, cell, as_uint4(s->a)));
    if (SHUFFLE) shuffle_cells(s->pad, at, cells, s->a, s->b, s->b1);
    if (PROGRAM) s->c ^= cells[1] ^ cells[2] ^ cells[3];

    s->pad[at] = TWEAK ? tweaked(s->b ^ s->c) : s->b ^ s->c;
    prefetch_cell(s, s->c.x);
}

// Runs the second half of an iteration: a 64-bit multiply with the next scratchpad cell.
INLINE void multiply_cell(__private loop_state *s, uint way, __local interpreter *vm,
                          uint program_length)
{
    ulong2 a = s->a, c = s->c, cells[4];
    uint at = ((uint)c.x & s->mask) / 16;
    load_cells(cells, s->pad, at);

    if (ROOT) s->extra = divide_and_root(c, s->extra.z);
    if (PROGRAM_IN_WAITS) run_program(vm, program_length / 2, program_length);
    if (PROGRAM) s->extra = program_results(vm, way);

    ulong2 d = cells[0] ^ (ulong2)(s->salt, 0);
    ulong2 product = wide_product(c.x, d.x);
    if (ROOT) cells[1] ^= product, product ^= cells[2];
    if (SHUFFLE) shuffle_cells(s->pad, at, cells, a, s->b, s->b1);
    if (PROGRAM) c ^= cells[1] ^ cells[2] ^ cells[3], a ^= as_ulong2(s->extra).yx;
    a += product;

    s->pad[at] = a ^ (ulong2)(0, (TWEAK ? s->tweak : 0) ^ (FOLD ? a.x : 0));
    s->a = a ^ d, s->b1 = s->b, s->b = c;
    s->address = s->a.x;
    prefetch_cell(s, s->address);
}

// Runs the step that cn-heavy adds to an iteration: a signed division within a third cell, which
// also gives the next address.
INLINE void divide_cell(__private loop_state *s)
{
    scratchpad at = s->pad + (s->address & s->mask) / 16;
    ulong2 cell = *at;
    int divisor = cell.y;
    long quotient = (long)cell.x / (divisor | 5);
    *at = cell ^ (ulong2)(quotient, 0);
    s->address = (INVERT ? ~divisor : divisor) ^ quotient;
    prefetch_cell(s, s->address);
}

// Runs the main loop from iteration `from` up to, but not including, iteration `to`.
// Only cn/r uses `random_program`.
KERNEL void main_loop(STAGE_ARGUMENTS, STRUCT_ARGUMENT(program, random_program))
{
    __local uint table_space[256 * AES_COPIES];
    __local interpreter vm;
    // The length is not read in the loop's condition. Mesa 22.3's llvmpipe would reuse that read
    // below, and give 0 to the work-items that had left the loop before the others.
    if (PROGRAM)
        for (uint i = get_local_id(0), end = FIELD(random_program, length); i < end; i += GROUP)
            vm.code[i] = FIELD(random_program, code)[i];
    // The barrier in load_aes_table also makes the copied program visible to the whole work-group.
    aes_table table = load_aes_table(table_space);

    __global hash *own = hashes + get_global_id(0) * WAYS;
    loop_state s[WAYS];
    FOR_WAYS(i) {
        s[i].pad = (scratchpad)SCRATCHPAD((uint)get_global_id(0) * WAYS + i), s[i].mask = mask;
        s[i].a = own[i].a, s[i].b = own[i].b, s[i].b1 = own[i].b1;
        s[i].extra = CONCEAL && from == 0 ? (uint4)(0) : own[i].extra;
        s[i].tweak = own[i].state[25], s[i].address = own[i].address;
    }

    ROLLED for (uint iteration = from; iteration < to; iteration++) {
        if (PROGRAM_AHEAD) {
            FOR_WAYS(i) load_registers(&vm, i, s[i].extra, s[i].a, s[i].b, s[i].b1);
            run_program(&vm, 0, FIELD(random_program, length));
        }
        FOR_WAYS(i) encrypt_cell(s + i, table, &vm, FIELD(random_program, length));
        FOR_WAYS(i) multiply_cell(s + i, i, &vm, FIELD(random_program, length));
        if (DIVIDE) FOR_WAYS(i) divide_cell(s + i);
    }

    FOR_WAYS(i) {
        own[i].a = s[i].a, own[i].b = s[i].b, own[i].b1 = s[i].b1;
        own[i].extra = s[i].extra, own[i].address = s[i].address;
    }
}
