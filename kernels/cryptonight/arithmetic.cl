// The arithmetic that CryptoNight's variants add to the main loop, to make it costly on ASICs:
// cn/ccx's floating-point noise, variant 2's division and square root, and cn/r's random program.
// The last two are defined by Monero's source, in slow-hash.c and variant4_random_math.h.

#pragma OPENCL FP_CONTRACT OFF

#define FLOAT_TO_INT 536870880.0f  // This scales a magnitude under 4 to the range of an int.

// Returns all 128 bits of a product, with the upper word first. A CPU uses a 128-bit type where it
// can, because PoCL's mul_hi multiplies in 32-bit halves.
INLINE ulong2 wide_product(ulong x, ulong y)
{
#if NATIVE && __SIZEOF_INT128__
    return (ulong2)((ulong)((__uint128_t)x * y >> 64), x * y);
#else
    return (ulong2)(mul_hi(x, y), x * y);
#endif
}

// Keeps each float's sign and mantissa, and sets its exponent so that its magnitude is from 2 to 4.
INLINE float4 normalised(float4 x) { return as_float4(as_uint4(x) & 0x807fffffu | 0x40000000u); }

INLINE float4 next_noise(float4 noise, uint4 cell)
{
    float4 r = convert_float4(as_int4(cell)) + noise;
    return noise + normalised(r * (r * r));
}

// Returns isqrt(4 * (2^64 + w)) - 2^33, which is variant 2's square root.
//
// It finds the whole number nearest the root, and subtracts 1 if that number's square is too large.
// The square differs from the radicand by little, so the low 64 bits of each are enough to compare.
INLINE uint exact_root(ulong w)
{
#if NATIVE && cl_khr_fp64
    double scaled = as_double(as_ulong(1.0) | w >> 12);  // This is 1 + w / 2^64.
    ulong root = (long)(__builtin_sqrt(scaled) * 0x1p33 + 0.5);
#else  // Many GPUs lack doubles, so this refines a single-precision root with one Newton step.
    float estimate = sqrt(0x1p66f + 4 * (float)w);
    ulong root = estimate;
    root += convert_int_rte((long)(4 * w - root * root) * (0.5f / estimate));
#endif
    return root - ((long)(4 * w - root * root) < 0);
}

// Runs variant 2's integer arithmetic, and returns the quotient, the remainder and the next root.
INLINE uint4 divide_and_root(ulong2 c, uint root)
{
    uint divisor = ((uint)c.x + 2 * root) | 0x80000001u, quotient = c.y / divisor;
    uint remainder = (uint)c.y - quotient * divisor;
    return (uint4)(quotient, remainder, exact_root(c.x + upsample(remainder, quotient)), 0);
}

// cn/r's program is interpreted, so a new block height needs no new build. On a GPU, most of the
// time that this takes would be spent waiting for memory anyway. A CPU takes all its interleaved
// hashes through each instruction at once.
//
// An instruction holds its operation, its destination register, its source register and a constant.
typedef uint4 instruction;
enum { MUL, ADD, SUB, ROR, ROL, XOR };

typedef struct {
    instruction code[LONGEST_PROGRAM];
    uint length;
} program;

// A bundle holds the same register of several interleaved hashes, for the vector unit to work on.
#if WAYS % 8 == 0
typedef uint8 bundle;
#elif WAYS % 4 == 0
typedef uint4 bundle;
#else
typedef uint bundle;
#endif
#define BUNDLES (WAYS / vec_step(bundle))

// The interpreter lives in local memory, because private arrays cannot be indexed cheaply.
typedef struct {
    instruction code[LONGEST_PROGRAM];
    bundle registers[9][GROUP * BUNDLES];
} interpreter;

#define REGISTERS(n) (vm->registers[n] + get_local_id(0) * BUNDLES)
#define REGISTER(n, way) ((__local uint *)REGISTERS(n))[way]

// Sets one hash's nine registers: the four results of its last run, and five words of a, b and b1.
INLINE void load_registers(__local interpreter *vm, uint way,
                           uint4 r, ulong2 a, ulong2 b, ulong2 b1)
{
    uint values[9] = {r.x, r.y, r.z, r.w, a.x, a.y, b.x, b1.x, b1.y};
    UNROLLED for (int i = 0; i < 9; i++) REGISTER(i, way) = values[i];
}

// Returns the result of one instruction. Subtraction and right rotation are done as addition and
// left rotation, by the negated operand.
INLINE bundle execute(instruction step, bundle x, bundle y)
{
    uint operation = step.x;
    y = y * (operation == SUB || operation == ROR ? -1u : 1u) + step.w;
    return operation == MUL ? x * y
         : operation <= SUB ? x + y
         : operation <= ROL ? rotate(x, y) : x ^ y;
}

INLINE void run_program(__local interpreter *vm, uint from, uint to)
{
    for (uint at = from; at < to; at++) {
        instruction step = vm->code[at];
        __local bundle *destination = REGISTERS(step.y), *source = REGISTERS(step.z);
        UNROLLED for (uint i = 0; i < BUNDLES; i++)
            destination[i] = execute(step, destination[i], source[i]);
    }
}

// Returns the four registers that a program writes.
INLINE uint4 program_results(__local interpreter *vm, uint way)
{
    return (uint4)(REGISTER(0, way), REGISTER(1, way), REGISTER(2, way), REGISTER(3, way));
}
