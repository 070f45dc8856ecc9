// The transposition of a square of LANES vectors, with which a CPU reaches ROMix's scratchpad.
//
// Separating the even elements from the odd ones rotates the bits of each element's index by one
// place. Doing that once for each bit of the column number exchanges the row and the column. Vector
// units shuffle cheaply within a quad of four words, or by whole quads, so the words of each quad
// are sorted first, and then the quads.

#if LANES > 1

#define QUAD (LANES < 4 ? LANES : 4)
#define QUADS (LANES / QUAD)

// These macros give the source of lane i, as an index into two vectors laid end to end. FROM_WORD
// picks the even or the odd words within each quad, and FROM_QUAD picks the even or the odd quads.
#define FROM_WORD(i, odd) (i / QUAD * QUAD + 2 * i % QUAD + 2 * i / QUAD % 2 * LANES + odd)
#define FROM_QUAD(i, odd) ((i / QUAD * 2 + odd) * QUAD + i % QUAD)

#define EACH_2(f, k) f(0, k), f(1, k)
#define EACH_4(f, k) EACH_2(f, k), f(2, k), f(3, k)
#define EACH_8(f, k) EACH_4(f, k), f(4, k), f(5, k), f(6, k), f(7, k)
#define EACH_16(f, k) \
    EACH_8(f, k), f(8, k), f(9, k), f(10, k), f(11, k), f(12, k), f(13, k), f(14, k), f(15, k)

// PICK shuffles two vectors into one. Clang's built-in compiles to a single instruction, whereas
// PoCL's shuffle2 compiles to many.
#ifdef NATIVE
#define PICK(a, b, from, odd) __builtin_shufflevector(a, b, PASTE(EACH_, LANES)(from, odd))
#else
#define PICK(a, b, from, odd) shuffle2(a, b, (word)(PASTE(EACH_, LANES)(from, odd)))
#endif

// SEPARATE transposes `count` rows that lie `stride` apart. Each of its passes moves the even
// elements to the first half of those rows, and the odd elements to the second half.
#define SEPARATE(rows, count, stride, from)                                 \
    UNROLLED for (int pass = 1; pass < count; pass *= 2) {                  \
        word was[count];                                                    \
        UNROLLED for (int i = 0; i < count; i++) was[i] = (rows)[i * stride]; \
        UNROLLED for (int i = 0; i < count / 2; i++) {                      \
            (rows)[i * stride] = PICK(was[2 * i], was[2 * i + 1], from, 0); \
            (rows)[(i + count / 2) * stride] = PICK(was[2 * i], was[2 * i + 1], from, 1); \
        }                                                                   \
    }

#endif

INLINE void transpose(word square[LANES])
{
#if LANES > 1
    UNROLLED for (int row = 0; row < LANES; row += QUAD) SEPARATE(square + row, QUAD, 1, FROM_WORD)
    UNROLLED for (int row = 0; row < QUAD; row++) SEPARATE(square + row, QUADS, QUAD, FROM_QUAD)
#endif
}
