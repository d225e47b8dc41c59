// A differentiable property getter can be differentiated.
// run: --threads 4 --bind x=1,2,3,0.5 --bind o=zeros:4 --print o
// want: o: 3 12 27 0.75
// refused: crashed the compiler

StructuredBuffer<float> x;
RWStructuredBuffer<float> o;

struct Cube : IDifferentiable {
    float side;
    property float face { [Differentiable] get { return side * side; } }
};
[Differentiable] float volume(Cube cube) { return cube.face * cube.side; }

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    Cube cube = {x[t]};
    var pair = diffPair(cube);
    bwd_diff(volume)(pair, 1.0);
    o[t] = pair.d.side;
}
