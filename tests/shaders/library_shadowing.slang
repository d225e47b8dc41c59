// A shader's own names win over the library's.
#ifndef N
#define N 4
#define T float
#endif

import ingot;

static const T PI = 3;

T hash(T x) { return x + N; }

[ingot_compute]
[numthreads(1, 1, 1)]
void shadowing(Scattered<T> results) {
    results[0] = PI;
    results[1] = hash(1.0);
    results[2] = positive_mod(-1.0, T(N));
}
