// A device barrier with a group barrier makes coherent stores visible to the group that takes the last ticket.
// run: --groups 40 --bind data=zeros:2560 --bind ticket=0,0 --print ticket
// want: ticket: 40 3275520

globallycoherent RWStructuredBuffer<uint> data;
RWStructuredBuffer<uint> ticket;
groupshared uint place;

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint t : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    data[t] = t;
    DeviceMemoryBarrierWithGroupSync();
    if (lane == 0) InterlockedAdd(ticket[0], 1, place);
    AllMemoryBarrierWithGroupSync();
    for (uint i = lane; place == 39 && i < 2560; i += 64) InterlockedAdd(ticket[1], data[i]);
}
