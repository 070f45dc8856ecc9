// One CryptoNight hash on its way through five kernels: absorb, explode, walk, implode, finish.
//
// The middle three do positions `from` to `to` of their loops, and keep the rest here. They are
// separate programs, so that variants share all but what differs. The host defines each rule of
// the variant (TWEAK, SHUFFLE, ...) as 0 or 1; sizes and counts are arguments.

#include "lib/word.cl"
#include "lib/buffers.cl"

typedef struct {
    ulong state[26];  // Keccak's 25 lanes, then the tweak.
    uint4 explode_keys[10], implode_keys[10];
    uint4 text[8];  // What explode encrypts. Implode works on the state's own copy.
    ulong2 a, b, b1;
    uint4 extra;  // What a variant's own arithmetic carries from pass to pass.
    uint address;
} hash;

// Scratchpads have `size` cells of 16 bytes.
#define STEP_ARGUMENTS                                                                \
    __global hash *hashes, uint from, uint to, uint size, uint mask, uint per_buffer, \
    BUFFERS(uint4)

#define SCRATCHPAD(n) (BUFFER((n) / per_buffer) + (size_t)((n) % per_buffer) * size)
