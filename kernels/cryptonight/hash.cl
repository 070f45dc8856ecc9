// CryptoNight (CryptoNote Standard 008) and its variants: what all their kernels share.
//
// A hash passes through five kernels:
//
//   absorb     hashes the blob with Keccak                     (keccak_and_finalisers.cl)
//   explode    fills the scratchpad from the Keccak state      (explode_and_implode.cl)
//   main_loop  reads and writes the scratchpad at random       (main_loop.cl)
//   implode    folds the scratchpad back into the state        (explode_and_implode.cl)
//   finish     applies a finaliser and reports the hits        (keccak_and_finalisers.cl)
//
// cn/gpu has an explode and a main loop of its own, in floats.cl.
//
// A launch of one of the middle three runs iterations `from` to `to` of its loop, and saves in a
// `hash` what the next launch needs. Each of these files is a separate program, so that variants
// share every build but those that differ. The host defines each rule of the variant (TWEAK,
// SHUFFLE, ...) as 0 or 1, and passes sizes and counts as arguments.

#include "lib/word.cl"
#include "lib/buffers.cl"

typedef struct {
    ulong state[26];  // Keccak's 25 lanes are followed by variant 1's tweak.
    uint4 explode_keys[10], implode_keys[10];
    uint4 text[8];  // Explode encrypts this copy of state bytes 64 to 191; implode, the originals.
    ulong2 a, b, b1;  // These are the main loop's variables; b1 is the b of the iteration before.
    uint4 extra;  // A variant's own arithmetic carries this from one iteration to the next.
    uint address;  // The main loop's next access is at this byte offset, once it has been masked.
} hash;

// A kernel takes a struct as a STRUCT_ARGUMENT, and reads it with FIELD. Only NVIDIA's GPUs get the
// struct by value. Mesa's compiler crashes when a variable indexes such an argument, AMD's and
// Intel's copy it to private memory, and OpenCL promises only 1,024 bytes for all the arguments.
#ifdef NVIDIA
#define STRUCT_ARGUMENT(type, name) type name
#define FIELD(argument, field) argument.field
#else
#define STRUCT_ARGUMENT(type, name) __constant type *name
#define FIELD(argument, field) argument->field
#endif

// The middle three kernels take these arguments. A scratchpad has `size` cells of 16 bytes, and a
// buffer holds `per_buffer` scratchpads. `mask` turns an address into a byte offset within one.
#define STAGE_ARGUMENTS                                                               \
    __global hash *hashes, uint from, uint to, uint size, uint mask, uint per_buffer, \
    BUFFERS(uint4)

#define SCRATCHPAD(n) (BUFFER((n) / per_buffer) + (size_t)((n) % per_buffer) * size)
