// The order of keys, which sorts, searches and runs share. A key is a number of INGOT_KEY_BITS bits.
namespace ingot_algorithms {

#if INGOT_KEY_BITS == 64
typealias Bits = uint64_t;
static const Bits INFINITE = 0x7ff0000000000000ull;
#else
typealias Bits = uint;
static const Bits INFINITE = 0x7f800000;
#endif

static const Bits SIGN = Bits(1) << (INGOT_KEY_BITS - 1);

/// The bits of a rank that are inverted: the sign of a signed integer, and then all of them for a descending order.
uniform Bits ingot_inverted_bits;

/// Maps a float's bits to an unsigned integer that has the float's place in the order, and leaves an integer as it is.
/// Both zeros give the same result. All NaNs give the highest result, and minus infinity gives the lowest.
Bits ordered_bits(Bits bits) {
#if INGOT_KEY_IS_FLOAT
    const Bits magnitude = bits & ~SIGN;
    const Bits number = bits == magnitude ? SIGN + magnitude : magnitude == INFINITE ? 0 : SIGN - magnitude;
    return magnitude > INFINITE ? ~Bits(0) : number;
#else
    return bits;
#endif
}

/// The unsigned integer that has a key's place in the order.
Bits rank_of(Bits bits) { return ordered_bits(bits) ^ ingot_inverted_bits; }

Bits bits_of<T : __BuiltinIntegerType>(T key) { return Bits(key.toUInt64()); }
Bits bits_of(bool key) { return Bits(key); }
Bits bits_of(half key) { return Bits(asuint(float(key))); }
Bits bits_of(float key) { return Bits(asuint(key)); }
Bits bits_of(double key) { return Bits(bit_cast<uint64_t>(key)); }

}
