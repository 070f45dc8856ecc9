// What the variants add to the main loop, to make it costly on special hardware.

#pragma OPENCL FP_CONTRACT OFF

#define SCALE 536870880.0f  // Takes a float under 4 to an int.

// The same sign and mantissa, at a size from 2 to 4.
INLINE float4 normalised(float4 x) { return as_float4(as_uint4(x) & 0x807fffffu | 0x40000000u); }

INLINE float4 stirred_noise(float4 noise, uint4 cell)
{
    float4 r = convert_float4(as_int4(cell)) + noise;
    return noise + normalised(r * (r * r));
}

// isqrt(4 * (2^64 + w)) - 2^33, without doubles, which many GPUs lack. One Newton step takes a
// float's estimate to the nearest whole number. What its square falls short by is small, so the
// low 64 bits tell all of it.
INLINE uint exact_root(ulong w)
{
    float estimate = sqrt(0x1p66f + 4 * (float)w);
    ulong root = estimate;
    root += convert_int_rte((long)(4 * w - root * root) * (0.5f / estimate));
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
// be spent waiting for memory anyway.
//
// An instruction is its operation, its target, its source and a constant. Subtracting and rotating
// right are adding and rotating left by the negative.
typedef uint4 instruction;
enum { MUL, ADD, SUB, ROR, ROL, XOR };

typedef struct {
    instruction code[LONGEST_PROGRAM];
    uint length;
} program;

typedef struct {
    instruction code[LONGEST_PROGRAM];
    uint registers[9][GROUP];  // In local memory, since private arrays cannot be indexed cheaply.
} machine;

#define REGISTER(n) machine->registers[n][get_local_id(0)]

INLINE void load_registers(__local machine *machine, uint4 r, ulong2 a, ulong2 b, ulong2 b1)
{
    uint values[9] = {r.x, r.y, r.z, r.w, a.x, a.y, b.x, b1.x, b1.y};
    UNROLLED for (int i = 0; i < 9; i++) REGISTER(i) = values[i];
}

// Returns the four registers that a program writes.
INLINE uint4 run_program(__local machine *machine, uint from, uint to)
{
    for (uint i = from; i < to; i++) {
        instruction step = machine->code[i];
        uint operation = step.x, x = REGISTER(step.y), y = REGISTER(step.z);
        y = y * (operation == SUB || operation == ROR ? -1 : 1) + step.w;
        REGISTER(step.y) = operation == MUL ? x * y
                         : operation <= SUB ? x + y
                         : operation <= ROL ? rotate(x, y) : x ^ y;
    }
    return (uint4)(REGISTER(0), REGISTER(1), REGISTER(2), REGISTER(3));
}
