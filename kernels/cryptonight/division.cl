// Division rounded to nearest, which cn/gpu needs. The including file defines the type `floats`.
//
// The host defines ROUNDED_DIVISION as 1 if the driver's own division is rounded so. Under Mesa and
// on Iris Xe it is not, and OpenCL allows it to be wrong by 2.5 units in the last place.

#if ROUNDED_DIVISION
#define QUOTIENT(n, d) n / d
#else
#define QUOTIENT(n, d) refined_quotient(n, d, 1 / (d))

// Returns n / d from an estimate of 1 / d, by Markstein's method. A Newton step improves the
// reciprocal, and the quotient is then corrected twice by its remainder, which fma gives exactly.
// cn/gpu's numbers are far from overflow and underflow, so they need no scaling.
INLINE floats refined_quotient(floats n, floats d, floats reciprocal)
{
    reciprocal = fma(fma(-d, reciprocal, (floats)(1)), reciprocal, reciprocal);
    floats quotient = n * reciprocal;
    quotient = fma(fma(-d, quotient, n), reciprocal, quotient);
    return fma(fma(-d, quotient, n), reciprocal, quotient);
}
#endif
