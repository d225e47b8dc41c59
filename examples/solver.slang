// Conjugate gradients for the five-point Laplacian on a square grid whose surroundings are zero.
import ingot;

uniform uint side;

struct Progress {
    // The squared length of the residual now, and the one that is small enough.
    float error;
    float enough;
    uint rounds;
    uint is_running;
}

float value_at(BufRO<float> field, int2 at) { return all(uint2(at) < side) ? field[at.y * side + at.x] : 0; }

// `product` gets the matrix times `direction`, and `terms` the terms of their dot product.
[ingot_compute] [numthreads(16, 16, 1)]
void multiply(BufRO<float> direction, Scattered<float> product, Scattered<float> terms, ThreadId id) {
    if (id.x >= side || id.y >= side) return;
    let at = int2(id.xy);
    let i = id.y * side + id.x;
    product[i] = 4 * direction[i] - value_at(direction, at + int2(1, 0)) - value_at(direction, at - int2(1, 0)) -
                 value_at(direction, at + int2(0, 1)) - value_at(direction, at - int2(0, 1));
    terms[i] = direction[i] * product[i];
}

[ingot_compute] [numthreads(256, 1, 1)]
void advance(BufRO<Progress> progress, BufRO<float> curvature, BufRO<float> direction, BufRO<float> product,
             Scattered<float> solution, Scattered<float> residual, Scattered<float> terms, ThreadId id) {
    if (id.x >= side * side) return;
    let step = progress[0].error / curvature[0];
    solution[id.x] += step * direction[id.x];
    residual[id.x] -= step * product[id.x];
    terms[id.x] = residual[id.x] * residual[id.x];
}

[ingot_compute] [numthreads(256, 1, 1)]
void turn(BufRO<Progress> progress, BufRO<float> error, BufRO<float> residual, Scattered<float> direction, ThreadId id) {
    if (id.x < side * side) direction[id.x] = residual[id.x] + error[0] / progress[0].error * direction[id.x];
}

[ingot_compute] [numthreads(256, 1, 1)]
void start(BufRO<float> source, Scattered<float> residual, Scattered<float> direction, Scattered<float> terms, ThreadId id) {
    if (id.x >= side * side) return;
    residual[id.x] = source[id.x];
    direction[id.x] = source[id.x];
    terms[id.x] = source[id.x] * source[id.x];
}

// Clears the loop's flag once the residual has shrunk by `tolerance`. The progress starts as zeros.
[ingot_compute] [numthreads(1, 1, 1)]
void decide(BufRO<float> error, Scattered<Progress> progress, float tolerance) {
    if (progress[0].is_running == 0) {
        progress[0].enough = error[0] * tolerance * tolerance;
    } else {
        progress[0].rounds++;
    }
    progress[0].error = error[0];
    progress[0].is_running = uint(error[0] > progress[0].enough);
}
