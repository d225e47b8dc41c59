// A typed buffer that declares a format stores that format, and converts to and from it.
// run: --threads 1 --bind colours=255,0,51,102 --bind normals=-32768,16384 --bind small=7,-8 --bind o=zeros:3 --print o --print colours --print normals --print small
// want: o: 1 0 0.2 0.4 -1 0.500015 0 1 7 -8 0 0
// want: colours: 255 0 128 64
// want: normals: 32767 -8192
// want: small: 127 -128
// tolerance: 1e-5

[format("rgba8")] RWBuffer<float4> colours;
[format("rg16_snorm")] RWBuffer<float4> normals;
[format("r8i")] RWBuffer<int> small;
RWStructuredBuffer<float4> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    o[0] = colours[0];
    o[1] = normals[0];
    o[2] = float4(small[0], small[1], small[2], 0);
    colours[0] = float4(7, -1, 0.501, 0.25);
    normals[0] = float4(3, -0.25, 9, 9);
    small[0] = 300;
    small[1] = -300;
}
