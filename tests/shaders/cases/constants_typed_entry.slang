// A typed entry point takes its group size and its arrays from both kinds of constant.
// run: --groups 1 --constant across=3 --constant down=2 --constant tuning::gain=-1.5 --constant big=0x8000000000000001 --bind steps=10,20 --bind o=zeros:7 --print o
// want: o: -14 -14 -14 -29 -29 -29 0

import ingot;

[SpecializationConstant] const uint across = 1;
extern static const uint down = 1;
extern static const uint64_t big;
namespace tuning { extern static const float gain = 1; }

[ingot_compute] [numthreads(across, down, 1)]
void main(Scattered<float> o, float steps[down], GroupThreadId id) {
    o[id.y * across + id.x] = steps[id.y] * tuning::gain + (big >> 63 & big);
}
