// What the variants add to the main loop, to make it costly on special hardware.

#pragma OPENCL FP_CONTRACT OFF

#define SCALE 536870880.0f  // Takes a float under 4 to an int.

// All 128 bits, the upper word first. PoCL's mul_hi works in halves.
INLINE ulong2 wide_product(ulong x, ulong y)
{
#if NATIVE && __SIZEOF_INT128__
    return (ulong2)((ulong)((__uint128_t)x * y >> 64), x * y);
#else
    return (ulong2)(mul_hi(x, y), x * y);
#endif
}

// The same sign and mantissa, at a size from 2 to 4.
INLINE float4 normalised(float4 x) { return as_float4(as_uint4(x) & 0x807fffffu | 0x40000000u); }

INLINE float4 stirred_noise(float4 noise, uint4 cell)
{
    float4 r = convert_float4(as_int4(cell)) + noise;
    return noise + normalised(r * (r * r));
}

// isqrt(4 * (2^64 + w)) - 2^33, from the whole number nearest the root. What its square falls short
// by is small, so the low 64 bits tell all of it.
INLINE uint exact_root(ulong w)
{
#if NATIVE && cl_khr_fp64
    double scaled = as_double(as_ulong(1.0) | w >> 12);  // 1 + w / 2^64
    ulong root = (long)(__builtin_sqrt(scaled) * 0x1p33 + 0.5);
#else  // Many GPUs lack doubles. One Newton step makes up for that.
    float estimate = sqrt(0x1p66f + 4 * (float)w);
    ulong root = estimate;
    root += convert_int_rte((long)(4 * w - root * root) * (0.5f / estimate));
#endif
    return root - ((long)(4 * w - root * root) < 0);
}

// The quotient, the remainder and the next root.
INLINE uint4 divide_and_root(ulong2 c, uint root)
{
    uint divisor = ((uint)c.x + 2 * root) | 0x80000001u, quotient = c.y / divisor;
    uint remainder = (uint)c.y - quotient * divisor;
    return (uint4)(quotient, remainder, exact_root(c.x + upsample(remainder, quotient)), 0);
}

// cn/r's program is interpreted, so a new height needs no build. On a GPU most of that time would
// be spent waiting for memory anyway. A CPU takes all its walkers through each instruction at once.
//
// An instruction is its operation, its target, its source and a constant. Subtracting and rotating
// right are adding and rotating left by the negative.
typedef uint4 instruction;
enum { MUL, ADD, SUB, ROR, ROL, XOR };

typedef struct {
    instruction code[LONGEST_PROGRAM];
    uint length;
} program;

// One register of several walkers.
#if WALKERS % 8 == 0
typedef uint8 bundle;
#elif WALKERS % 4 == 0
typedef uint4 bundle;
#else
typedef uint bundle;
#endif
#define BUNDLES (WALKERS / vec_step(bundle))

// In local memory, since private arrays cannot be indexed cheaply.
typedef struct {
    instruction code[LONGEST_PROGRAM];
    bundle registers[9][GROUP * BUNDLES];
} machine;

#define REGISTERS(n) (machine->registers[n] + get_local_id(0) * BUNDLES)
#define REGISTER(n, walker) ((__local uint *)REGISTERS(n))[walker]

INLINE void load_registers(__local machine *machine, uint walker,
                           uint4 r, ulong2 a, ulong2 b, ulong2 b1)
{
    uint values[9] = {r.x, r.y, r.z, r.w, a.x, a.y, b.x, b1.x, b1.y};
    UNROLLED for (int i = 0; i < 9; i++) REGISTER(i, walker) = values[i];
}

INLINE bundle execute(instruction step, bundle x, bundle y)
{
    uint operation = step.x;
    y = y * (operation == SUB || operation == ROR ? -1u : 1u) + step.w;
    return operation == MUL ? x * y
         : operation <= SUB ? x + y
         : operation <= ROL ? rotate(x, y) : x ^ y;
}

INLINE void run_program(__local machine *machine, uint from, uint to)
{
    for (uint at = from; at < to; at++) {
        instruction step = machine->code[at];
        __local bundle *target = REGISTERS(step.y), *source = REGISTERS(step.z);
        UNROLLED for (uint i = 0; i < BUNDLES; i++) target[i] = execute(step, target[i], source[i]);
    }
}

// The four registers that a program writes.
INLINE uint4 program_results(__local machine *machine, uint i)
{
    return (uint4)(REGISTER(0, i), REGISTER(1, i), REGISTER(2, i), REGISTER(3, i));
}
