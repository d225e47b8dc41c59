// The monoid of a scan or a reduction: an operator on numbers or the user's IMonoid, with what INGOT_POSITIONS and
// INGOT_SEGMENTS add to it.
#define INGOT_SUM 0
#define INGOT_MIN 1
#define INGOT_MAX 2
#define INGOT_MONOID 3

namespace ingot_algorithms {

typealias Element = ingot_Element;

#if INGOT_OPERATOR == INGOT_MONOID
T identity_of<T : IMonoid>() { return T.identity(); }
#endif

#if INGOT_OPERATOR == INGOT_MIN || INGOT_OPERATOR == INGOT_MAX
/// Whether a later element takes the place of an earlier one. The first NaN stays.
bool replaces(Element later, Element earlier) {
#if INGOT_KEY_IS_FLOAT
    // Some devices compare denormals as zeros, so this compares bits. A NaN is above all else, whatever its sign.
    const Bits flip = INGOT_OPERATOR == INGOT_MIN ? SIGN : 0;
    return ordered_bits(bits_of(later) ^ flip) > ordered_bits(bits_of(earlier) ^ flip);
#else
    return INGOT_OPERATOR == INGOT_MIN ? later < earlier : later > earlier;
#endif
}
#endif

struct Sum : IMonoid {
    Element value;
#if INGOT_POSITIONS
    uint position;
#endif
#if INGOT_SEGMENTS
    /// Whether a segment starts among the elements. The other fields then cover only the last segment.
    uint restarts;
#endif

    static Sum of(Element value, uint position, bool starts_segment) {
        Sum sum;
        sum.value = value;
#if INGOT_POSITIONS
        sum.position = position;
#endif
#if INGOT_SEGMENTS
        sum.restarts = uint(starts_segment);
#endif
        return sum;
    }

    static Sum identity() {
#if INGOT_OPERATOR == INGOT_MONOID
        return of(identity_of<Element>(), NONE, false);
#else
        return of(INGOT_IDENTITY, NONE, false);
#endif
    }

    Sum combine(Sum later) {
        Sum sum = this;
#if INGOT_OPERATOR == INGOT_MONOID
        sum.value = value.combine(later.value);
#elif INGOT_OPERATOR == INGOT_SUM
        sum.value = value + later.value;
#elif INGOT_POSITIONS
        if (position == NONE || replaces(later.value, value)) {
            sum.value = later.value;
            sum.position = later.position;
        }
#else
        sum.value = replaces(later.value, value) ? later.value : value;
#endif
#if INGOT_SEGMENTS
        if (later.restarts != 0) {
            sum = later;
        }
#endif
        return sum;
    }
}

}
