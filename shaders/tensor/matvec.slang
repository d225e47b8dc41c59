// The product of a matrix A, whose rows are contiguous, and a vector B, with the steps of `ops::linear` around it. C is
// the gated matrix, and the formula is the activation. A wave takes ROWS rows at a time, and each of its lanes asks for
// LOADS packs of each row before it uses any, since only many loads in flight reach the memory's speed.

#define NO_NORM 0
#define RMS_NORM 1
#define LAYER_NORM 2
#define PARTS ((A_WIDTH + 3) / 4)
#define PART_WIDTH (A_WIDTH / PARTS)

#if A_WIDTH == 8
typealias Pack = uint4;
#define load_pack(name, at) call.words_of_##name(at)

Number weight_in(Pack pack, int i) {
    let word = pack[i / 2];
#if WEIGHTS_ARE_HALVES
    return f16tof32(i % 2 == 0 ? word & 0xffff : word >> 16);
#else
    return asfloat(i % 2 == 0 ? word << 16 : word & 0xffff0000);
#endif
}
#else
typealias Pack = Lanes;
#define load_pack(name, at) call.read_##name(at)

Number weight_in(Pack pack, int i) { return pack.at[i]; }
#endif

struct Scaling {
    Number mean;
    Number factor;
};

// An RMS norm with no bias only scales the product, so it needs no pass of its own.
#define SCALES_LATE (NORM == RMS_NORM && NORM_BIAS_WIDTH == 0)

Number mean_of(Call call, Index length, Number centre, bool squares) {
    var sum = Number(0);
    for (var k = Index(WaveGetLaneIndex()) * PART_WIDTH; k < length; k += WAVE * PART_WIDTH) {
        let values = call.read_b(k);
        [ForceUnroll]
        for (int i = 0; i < PART_WIDTH; i++) {
            let distance = values.at[i] - centre;
            sum += squares ? distance * distance : distance;
        }
    }
    return WaveActiveSum(sum) / Number(length);
}

// A pack of the vector as the product takes it, and the sum of its squares as it is stored.
struct Factors {
    Number at[A_WIDTH];
    Number squares;
};

[ForceInline]
Factors factors_at(Call call, Index k, Scaling scaling) {
    Factors factors;
    factors.squares = Number(0);
    [ForceUnroll]
    for (int part = 0; part < PARTS; part++) {
        let values = call.read_b(k + 4 * part);
#if NORM_WEIGHT_WIDTH
        let weights = call.read_norm_weight(k + 4 * part);
#endif
#if NORM_BIAS_WIDTH
        let biases = call.read_norm_bias(k + 4 * part);
#endif
        [ForceUnroll]
        for (int i = 0; i < PART_WIDTH; i++) {
            var value = values.at[i];
            factors.squares += value * value;
#if NORM != NO_NORM && !SCALES_LATE
            value = (value - scaling.mean) * scaling.factor;
#endif
#if NORM_WEIGHT_WIDTH
            value *= weights.at[i];
#endif
#if NORM_BIAS_WIDTH
            value += biases.at[i];
#endif
            factors.at[4 * part + i] = value;
        }
    }
    return factors;
}

[ForceInline]
Number product_of(Pack pack, Factors factors) {
    var sum = Number(0);
    [ForceUnroll]
    for (int i = 0; i < A_WIDTH; i++) {
        sum += weight_in(pack, i) * factors.at[i];
    }
    return sum;
}

// What a lane has of its wave's rows.
struct Sums {
    Number plain[ROWS];
    Number gated[ROWS];
    Number squares;

    // A pack past the end reads the first one again, and does not count.
    [mutating]
    [ForceInline]
    void add(Call call, Index starts[ROWS], Index first, Index length, Scaling scaling) {
        Pack of_plain[LOADS][ROWS];
        Pack of_gated[LOADS][ROWS];
        [ForceUnroll]
        for (int load = 0; load < LOADS; load++) {
            let k = first + load * WAVE * A_WIDTH;
            [ForceUnroll]
            for (int row = 0; row < ROWS; row++) {
                of_plain[load][row] = load_pack(a, starts[row] + (k < length ? k : first));
#if C_WIDTH
                of_gated[load][row] = load_pack(c, starts[row] + (k < length ? k : first));
#endif
            }
        }
        Factors all[LOADS];
        [ForceUnroll]
        for (int load = 0; load < LOADS; load++) {
            let k = first + load * WAVE * A_WIDTH;
            all[load] = factors_at(call, k < length ? k : first, scaling);
        }
#if FENCES
        // A Vulkan driver would save registers by putting some loads off until others have been used.
        GroupMemoryBarrier();
#endif
        [ForceUnroll]
        for (int load = 0; load < LOADS; load++) {
            let k = first + load * WAVE * A_WIDTH;
            squares += select(k < length, all[load].squares, Number(0));
            [ForceUnroll]
            for (int row = 0; row < ROWS; row++) {
                plain[row] += select(k < length, product_of(of_plain[load][row], all[load]), Number(0));
#if C_WIDTH
                gated[row] += select(k < length, product_of(of_gated[load][row], all[load]), Number(0));
#endif
            }
        }
    }
};

// The sum of the row that has this lane's number.
[ForceInline]
Number own_total(Number sums[ROWS]) {
    var own = Number(0);
    [ForceUnroll]
    for (int row = 0; row < ROWS; row++) {
        own = select(WaveGetLaneIndex() == row, WaveActiveSum(sums[row]), own);
    }
    return own;
}

[shader("compute")]
[numthreads(WAVES * WAVE, 1, 1)]
void multiply_vector(uniform Call call, uniform Index rows, uniform Index length, uniform Index row_step,
                     uniform Number epsilon, uint3 group : SV_GroupID) {
    let lane = Index(WaveGetLaneIndex());
    Scaling scaling = { 0, 1 };
#if NORM != NO_NORM && !SCALES_LATE
    scaling.mean = NORM == LAYER_NORM ? mean_of(call, length, 0, false) : Number(0);
    scaling.factor = rsqrt(mean_of(call, length, scaling.mean, true) + epsilon);
#endif
    let step = call.groups_in_row * WAVES * ROWS;
    for (var first = (Index(group.x) * WAVES + Index(wave_number())) * ROWS; first < rows; first += step) {
        let has_row = lane < ROWS && first + lane < rows;
        var added = Number(0);
        var kept = Number(0);
        if (has_row) {
#if BIAS_WIDTH
            added = call.read_bias(first + lane).at[0];
#endif
#if RESIDUAL_WIDTH
            kept = call.read_residual(first + lane).at[0];
#endif
        }
        Index starts[ROWS];
        [ForceUnroll]
        for (int row = 0; row < ROWS; row++) {
            starts[row] = (first + row < rows ? first + row : first) * row_step;
        }
        Sums sums = {};
        for (var k = lane * A_WIDTH; k < length; k += LOADS * WAVE * A_WIDTH) {
            sums.add(call, starts, k, length, scaling);
        }
        let factor = SCALES_LATE ? rsqrt(WaveActiveSum(sums.squares) / Number(length) + epsilon) : Number(1);
        var value = apply(own_total(sums.plain) * factor + added);
#if C_WIDTH
        value *= own_total(sums.gated) * factor;
#endif
        if (has_row) {
            call.write(first + lane, Lanes.all(value + kept));
        }
    }
}
