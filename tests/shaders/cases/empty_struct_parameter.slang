// A uniform struct with an empty field does not move the parameters after it.
// run: --threads 4 --bind x=1,2,3,4 --bind o=zeros:4 --bind settings=10,3 --bind last=500 --print o
// want: o: 513 523 533 543

public struct Nothing {};
public struct Settings { public uint scale; public Nothing extra; public uint bias; };
StructuredBuffer<uint> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uniform Settings settings, uniform uint last, uint t : SV_DispatchThreadID) {
    o[t] = x[t] * settings.scale + settings.bias + last;
}
