// Added to Slang's core module, where it reaches shaders that import nothing. These hide functions whose SPIR-V is wrong
// in a way that no pass could see.

#define INGOT_OVERRIDE [ForceInline] [OverloadRank(10)]

// Slang extends a negative number to 32 bits before it counts.
#define INGOT_COUNT_BITS(Signed, Unsigned)                                              \
    INGOT_OVERRIDE uint countbits(Signed value) { return countbits(Unsigned(value)); }  \
    INGOT_OVERRIDE vector<uint, N> countbits<let N : int>(vector<Signed, N> value) {    \
        return countbits(vector<Unsigned, N>(value));                                   \
    }

INGOT_COUNT_BITS(int8_t, uint8_t)
INGOT_COUNT_BITS(int16_t, uint16_t)

// Slang's derivative of fmod leaves out the divisor.
#define INGOT_FMOD(Type)                                                                                \
    INGOT_OVERRIDE [ForwardDerivative(ingot_fmod_forward)] [BackwardDerivative(ingot_fmod_backward)]    \
    Type fmod(Type x, Type y) { return x % y; }                                                         \
    DifferentialPair<Type> ingot_fmod_forward(DifferentialPair<Type> x, DifferentialPair<Type> y) {     \
        return DifferentialPair<Type>(x.p % y.p, x.d - trunc(x.p / y.p) * y.d);                         \
    }                                                                                                   \
    void ingot_fmod_backward(inout DifferentialPair<Type> x, inout DifferentialPair<Type> y, Type d) {  \
        x = DifferentialPair<Type>(x.p, d);                                                             \
        y = DifferentialPair<Type>(y.p, -trunc(x.p / y.p) * d);                                         \
    }

INGOT_FMOD(float)
INGOT_FMOD(float2)
INGOT_FMOD(float3)
INGOT_FMOD(float4)
