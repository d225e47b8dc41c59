// sin and cos of a double have the precision of a double.
// run: --threads 4 --bind x=0.5,1,-2.25,3 --bind o=zeros:4 --print o
// want: o: 0.479425538604203 0.8775825618903728 0.8414709848078965 0.5403023058681398 -0.7780731968879212 -0.6281736227227391 0.1411200080598672 -0.9899924966004454
// tolerance: 1e-12
// refused on vulkan: of a double is not available

StructuredBuffer<double> x;
RWStructuredBuffer<double2> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = double2(sin(x[t]), cos(x[t]));
}
