import ingot;

struct Mesh {
    HandleRO<float3> vertices;
    float3 center;
    /// No vertex is further from the center along any axis.
    float extent;
}

/// Points with `dot(normal, point) + offset >= 0` are inside.
struct Plane {
    float3 normal;
    float offset;
}

struct Frustum {
    Plane planes[6];
}

struct Box : IMonoid {
    float3 low;
    float3 high;

    static Box identity() { return { float3(float.maxValue), float3(-float.maxValue) }; }
    Box combine(Box other) { return { min(low, other.low), max(high, other.high) }; }
}

groupshared uint ranks[64];
groupshared uint group_start[1];

/// Appends the index of each mesh in view to `visible`, with one atomic add a group.
[ingot_compute]
[numthreads(64, 1, 1)]
void cull(BufRO<Mesh> meshes, uint mesh_count, Frustum frustum, Scattered<uint> visible,
          Scattered<Interlocked<uint>> visible_count, ThreadId id, GroupThreadId lane) {
    const Mesh mesh = meshes[min(id.x, mesh_count - 1)];
    bool in_view = id.x < mesh_count;
    for (uint i = 0; i < 6; ++i) {
        const Plane plane = frustum.planes[i];
        in_view &= dot(plane.normal, mesh.center) + dot(abs(plane.normal), float3(mesh.extent)) + plane.offset >= 0;
    }
    // Lane 0 learns the group's total, and each lane how many meshes in view come from it on.
    const uint rank = workgroup_reduce(uint(in_view), lane.x, ranks);
    uint start = 0;
    if (lane.x == 0) {
        start = InterlockedAdd(visible_count[0], rank);
    }
    start = workgroup_broadcast(start, lane.x, group_start);
    if (in_view) {
        visible[start + rank - 1] = id.x;
    }
}

/// Groups are laid out in rows, since a device may allow only 65,535 along an axis.
static const uint ROW = 256;

/// Asks for a group for each visible mesh.
[ingot_compute]
[numthreads(1, 1, 1)]
void plan(BufRO<uint> visible_count, Scattered<DispatchShape> shape) {
    shape[0] = { ROW, (visible_count[0] + ROW - 1) / ROW, 1 };
}

groupshared Box partial_boxes[32];

/// Fits a box around a visible mesh's vertices, which it reaches through the mesh's handle.
[ingot_compute]
[numthreads(32, 1, 1)]
void measure(BufRO<Mesh> meshes, BufRO<uint> visible, BufRO<uint> visible_count, Scattered<Box> boxes, GroupId group,
             GroupThreadId lane) {
    const uint item = group.y * ROW + group.x;
    if (item >= visible_count[0]) {
        return;
    }
    const Mesh mesh = meshes[visible[item]];
    Box box = Box.identity();
    for (uint i = lane.x; i < mesh.vertices.count; i += 32) {
        const float3 position = mesh.center + mesh.vertices[i];
        box = box.combine({ position, position });
    }
    box = workgroup_reduce(box, lane.x, partial_boxes);
    if (lane.x == 0) {
        boxes[visible[item]] = box;
    }
}
