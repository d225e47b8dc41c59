import goldy_exp;

[goldy_compute]
[numthreads(64, 1, 1)]
void hashes(BufRO<float2> points, Scattered<float2> results, ThreadId id) {
    results[id.x] = float2(hash(points[id.x].x), hash2(points[id.x]));
}

[goldy_compute]
[numthreads(1, 1, 1)]
void functions(Scattered<float> reals, Scattered<int> integers, float x, int i) {
    reals[0] = PI;
    reals[1] = TAU;
    reals[2] = positive_mod(x, 2.0);
    reals[3] = positive_mod(float2(0, x), 2.0).y;
    reals[4] = positive_mod(float3(0, 0, x), float3(1, 1, 4)).z;
    reals[5] = smootherstep(-1.0, 3.0, x);
    integers[0] = positive_mod(i, 7);
}
