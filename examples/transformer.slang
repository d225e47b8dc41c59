// The steps of a transformer that are not products. In the first two, a group takes a row.
import ingot;

static const uint threads = 64;

struct Sum : IMonoid {
    float value;

    static Sum identity() { return { 0 }; }
    Sum combine(Sum other) { return { value + other.value }; }
};

struct Highest : IMonoid {
    float value;

    static Highest identity() { return { -float.maxValue }; }
    Highest combine(Highest other) { return { max(value, other.value) }; }
};

groupshared Sum sums[threads];
groupshared Highest peaks[threads];

[ingot_compute] [numthreads(threads, 1, 1)]
void normalize_row(BufRO<float> input, Scattered<float> output, uint width, GroupThreadId lane) {
    float squares = 0;
    for (uint i = lane.x; i < width; i += threads) {
        squares += input[i] * input[i];
    }
    workgroup_reduce(Sum(squares), lane.x, sums);
    let scale = rsqrt(sums[0].value / width + 1e-5);
    for (uint i = lane.x; i < width; i += threads) {
        output[i] = input[i] * scale;
    }
}

// A head's scores become its weights. Positions after the current one get none.
[ingot_compute] [numthreads(threads, 1, 1)]
void softmax(Scattered<float> scores, uint width, uint position, GroupId head, GroupThreadId lane) {
    let row = head.x * width;
    float highest = scores[row];
    for (uint i = lane.x; i <= position; i += threads) {
        highest = max(highest, scores[row + i]);
    }
    workgroup_reduce(Highest(highest), lane.x, peaks);
    highest = peaks[0].value;
    float total = 0;
    for (uint i = lane.x; i <= position; i += threads) {
        total += exp(scores[row + i] - highest);
    }
    workgroup_reduce(Sum(total), lane.x, sums);
    total = sums[0].value;
    for (uint i = lane.x; i < width; i += threads) {
        scores[row + i] = i <= position ? exp(scores[row + i] - highest) / total : 0;
    }
}

[ingot_compute] [numthreads(threads, 1, 1)]
void silu(Scattered<float> values, uint count, ThreadId id) {
    if (id.x < count) {
        values[id.x] /= 1 + exp(-values[id.x]);
    }
}
