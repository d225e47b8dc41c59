// exp, log and pow of a double have the precision of a double.
// run: --threads 3 --bind x=0.5,1.5,10 --bind o=zeros:3 --print o
// want: o: 1.6487212707001282 -0.6931471805599453 0.3535533905932738 4.4816890703380645 0.4054651081081644 1.8371173070873836 22026.465794806718 2.302585092994046 31.622776601683793
// tolerance: 1e-12
// refused on vulkan: of a double is not available

StructuredBuffer<double> x;
RWStructuredBuffer<double3> o;

[shader("compute")] [numthreads(3, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    double v = x[t];
    o[t] = double3(exp(v), log(v), pow(v, x[1]));
}
