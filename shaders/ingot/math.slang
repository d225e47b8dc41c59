// Constants and small functions.
implementing ingot;

// `extern` lets a shader's own PI or TAU win; without it the name would be ambiguous.
public extern static const float PI = 3.14159265358979323846;
public extern static const float TAU = 6.28318530717958647692;

/// `x` wrapped into [0, m), for a positive `m`.
public float positive_mod(float x, float m) {
    const float remainder = fmod(x, m);
    const float wrapped = remainder < 0 ? remainder + m : remainder;
    // A tiny negative remainder rounds up to m.
    return wrapped >= m ? 0 : wrapped;
}

public int positive_mod(int x, int m) {
    // Vulkan leaves the remainder of a negative number undefined.
    return x >= 0 ? int(uint(x) % uint(m)) : m - 1 - int(~uint(x) % uint(m));
}

public vector<float, N> positive_mod<let N : int>(vector<float, N> x, vector<float, N> m) {
    vector<float, N> wrapped;
    [ForceUnroll]
    for (int i = 0; i < N; ++i) {
        wrapped[i] = positive_mod(x[i], m[i]);
    }
    return wrapped;
}

public vector<float, N> positive_mod<let N : int>(vector<float, N> x, float m) {
    return positive_mod<N>(x, vector<float, N>(m));
}

/// Rises from 0 at `edge0` to 1 at `edge1`, with no slope and no curvature at either.
public float smootherstep(float edge0, float edge1, float x) {
    const float t = saturate((x - edge0) / (edge1 - edge0));
    return t * t * t * (10 + t * (6 * t - 15));
}

/// Stirs a float's bits into `state`, with MurmurHash3's finalizer. Both zeros count as the same number.
uint hash_step(uint state, float x) {
    const uint bits = asuint(x);
    uint mixed = (state ^ (bits == 0x80000000u ? 0u : bits)) + 0x9e3779b9u;
    mixed = (mixed ^ (mixed >> 16)) * 0x85ebca6bu;
    mixed = (mixed ^ (mixed >> 13)) * 0xc2b2ae35u;
    return mixed ^ (mixed >> 16);
}

/// Exact, since a float holds 24 bits.
float hash_fraction(uint state) { return float(state >> 8) * (1.0 / 16777216.0); }

/// A pseudo-random number in [0, 1) that depends only on the bits of `x`, and is the same on every backend.
public float hash(float x) { return hash_fraction(hash_step(0, x)); }

/// The same for a point.
public float hash2(float2 p) { return hash_fraction(hash_step(hash_step(0, p.x), p.y)); }
