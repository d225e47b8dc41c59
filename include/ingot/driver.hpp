#pragma once

/// What a backend implements. `GpuBackend` checks every argument, tracks hazards and defers destruction above these
/// interfaces, so a driver only makes native calls. A driver is never handed a bad range or a dead object, and each
/// object is destroyed before the object that made it. Calls come from many threads unless a comment says otherwise.
///
/// Later releases may add kinds of `Operation`, and send them only to a driver that has the optional call or the
/// capability behind them. So visit an `Operation` with a fallback that returns `lacks`.

#include <ingot/adapter.hpp>
#include <ingot/command_list.hpp>
#include <ingot/compiler.hpp>
#include <ingot/native.hpp>
#include <ingot/result.hpp>
#include <ingot/sharing.hpp>
#include <ingot/timeline.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace ingot::driver {

/// The base of every driver object: it is owned through a pointer, and never copied.
class INGOT_API Object {
public:
    Object() = default;
    Object(const Object&) = delete;
    Object(Object&&) = delete;
    Object& operator=(const Object&) = delete;
    Object& operator=(Object&&) = delete;
    virtual ~Object() = default;
};

/// The error that an optional call returns if the driver does not implement it.
inline Error lacks(const std::string& what) { return {ErrorCode::unsupported, "the backend has no " + what}; }

enum class MemoryKind {
    device,
    host,  ///< Pinned, coherent and cached; both the host and the GPU reach it.
};

struct MemoryDesc {
    MemoryKind kind = MemoryKind::device;
    std::uint64_t size = 0;
    /// The size that `Memory::commit` should be able to reach. A driver may ignore it.
    std::uint64_t reserve = 0;
    bool shareable = false;
    /// The memory to use, instead of a new allocation.
    const SharedMemory* imported = nullptr;
};

/// One native allocation, aligned to at least 256 bytes. Many buffers may share it.
class INGOT_API Memory : public Object {
public:
    /// The address at which shaders find the memory.
    virtual std::uint64_t address() const = 0;
    /// The host's pointer to the memory, which is null for device memory.
    virtual std::byte* host() const = 0;
    /// The bytes that are backed, which may be more than were asked for.
    virtual std::uint64_t size() const = 0;
    /// The size that `commit` can reach; zero if this memory cannot change size.
    virtual std::uint64_t reserved() const { return 0; }
    /// Backs at least the first `size` bytes, and as few more as it can. One thread at a time.
    virtual Result<void> commit(std::uint64_t /*size*/) {
        return Error{ErrorCode::unsupported, "this memory cannot change size"};
    }
    /// The `VkBuffer` that covers the whole allocation, on Vulkan.
    virtual void* vulkan_buffer() const { return nullptr; }
    /// Exports shareable memory. The caller fills in the UUID.
    virtual Result<SharedMemory> export_memory() const { return lacks("shareable memory"); }
    /// Called before the memory's address is given out. From then on, every GPU that has peer access to this GPU must
    /// be able to reach the memory.
    virtual Result<void> open_to_peers() { return {}; }
};

struct Location {
    const Memory* memory = nullptr;
    std::uint64_t offset = 0;

    std::uint64_t address() const { return memory->address() + offset; }
    Location operator+(std::uint64_t bytes) const { return {memory, offset + bytes}; }

    friend bool operator==(const Location&, const Location&) = default;
};

/// An engine's buffer, which starts at `offset`.
struct WrappedMemory {
    std::unique_ptr<Memory> memory{};
    std::uint64_t offset = 0;
};

struct MipRange {
    std::uint32_t first = 0;
    std::uint32_t count = 1;

    friend auto operator<=>(const MipRange&, const MipRange&) = default;
};

/// At most one of the two pointers is set; with neither, the image gets new memory.
struct ImageDesc {
    /// `mip_levels` is an actual count, never `remaining`.
    TextureDesc texture{};
    const NativeTexture* wrapped = nullptr;
    const SharedMemory* imported = nullptr;
};

class INGOT_API Image : public Object {
public:
    static constexpr std::size_t max_record_bytes = 256;

    /// The bytes that describe the image to shaders. `GpuBackend` puts them in device memory, aligned to 256 bytes, and
    /// passes their address as `record` to the next two calls.
    virtual std::span<const std::byte> record() const { return {}; }
    /// These return the value that stands for `levels` among a launch's arguments, and in the slot table. Both values
    /// last as long as the image.
    virtual Result<std::uint64_t> argument(MipRange levels, std::uint64_t record) = 0;
    virtual Result<std::uint64_t> slot_entry(MipRange levels, std::uint64_t record) { return argument(levels, record); }
    /// Whether the image was made so that shaders can write it.
    virtual bool is_storage() const = 0;
    /// Whether an `ImageCopy` can reach the image.
    virtual bool can_be_copied() const { return true; }
    virtual NativeTexture native() const = 0;
    virtual Result<SharedMemory> export_memory() const { return lacks("shareable textures"); }
};

/// Packs a sampler for a launch's arguments. The members are in order, starting at the lowest bits. Each takes two
/// bits but the last, which takes three.
constexpr std::uint64_t pack(const Sampler& sampler) {
    const auto field = [](auto value, unsigned position) {
        return static_cast<std::uint64_t>(value) << (2 * position);
    };
    return field(sampler.filter, 0) | field(sampler.mip_filter, 1) | field(sampler.wrap[0], 2) |
           field(sampler.wrap[1], 3) | field(sampler.wrap[2], 4) | field(sampler.border, 5) | field(sampler.compare, 6);
}

/// At most one of the two pointers is set; with neither, the driver creates a new semaphore.
struct SemaphoreDesc {
    bool shareable = false;
    const NativeTimeline* wrapped = nullptr;
    const SharedSemaphore* imported = nullptr;
};

/// A shared timeline.
class INGOT_API Semaphore : public Object {
public:
    virtual NativeTimeline native() const = 0;
    virtual Result<SystemHandle> export_handle() const { return lacks("shareable timelines"); }
};

enum class LaunchMode { indirect, batch };

class INGOT_API Pipeline : public Object {
public:
    /// Called before the first submission that uses `mode`, with no lock held.
    virtual Result<void> prepare(LaunchMode /*mode*/) { return {}; }

    // A driver compiles nothing itself. It says what further code it needs, and is given that code with no lock held.

    /// For a CUDA target, the code for `mode` is the shader's kernel for that kind of launch. For SPIR-V, it is the
    /// kernel of shaders/indirect_guard.slang, which checks indirect counts. The code comes before `prepare`.
    virtual bool needs_code(LaunchMode /*mode*/) const { return false; }
    virtual Result<void> add_code(LaunchMode /*mode*/, const CompiledShader& /*code*/) { return {}; }
    /// For a Vulkan device that must be told the formats of storage images. Unless the pipeline has the code for a
    /// launch with these arguments, it returns the SPIR-V format for each of the layout's images.
    virtual std::vector<std::uint32_t> missing_formats(const std::byte* /*arguments*/) const { return {}; }
    virtual Result<void> add_formats(std::span<const std::uint32_t> /*formats*/, const CompiledShader& /*code*/) {
        return {};
    }
};

/// What the three kinds of launch share. `arguments` is where block 0 of the pipeline's `ArgumentLayout` starts in
/// `Submission::arguments`.
struct Kernel {
    const Pipeline* pipeline = nullptr;
    std::size_t arguments = 0;
    std::string_view label{};
    /// If this has memory, it is an aligned word of unshared device memory, and the launch does nothing while the word
    /// is zero. Only a direct or indirect launch in a graph has a condition, on a device that `has_conditions`.
    Location condition{};

    friend bool operator==(const Kernel&, const Kernel&) = default;
};

/// No count is past the limit. A count can be zero only in a graph.
struct Launch {
    Kernel kernel{};
    Groups groups{};

    friend bool operator==(const Launch&, const Launch&) = default;
};

/// The GPU reads three counts. If any count is past the limit, the GPU skips the launch and stores the three counts at
/// `refused`.
struct IndirectLaunch {
    Kernel kernel{};
    Location counts{};
    /// Twelve bytes of zeroed memory.
    Location refused{};
    /// Twelve bytes of device memory for the driver's own use.
    Location scratch{};

    friend bool operator==(const IndirectLaunch&, const IndirectLaunch&) = default;
};

/// What follows each item's arguments in a batch, at the end of its `stride` bytes.
struct BatchTail {
    Groups groups{};
    /// The groups of all earlier items. A batch has fewer than 2^31 groups in all.
    std::uint32_t first_group = 0;
};

/// Independent launches, whose `count` records are both at `kernel.arguments` and on the device at `records`.
struct BatchLaunch {
    Kernel kernel{};
    std::uint32_t count = 0;
    std::uint32_t stride = 0;
    std::uint32_t total_groups = 0;
    /// How many groups each item has, if all items have the same number; otherwise zero.
    std::uint32_t groups_each = 0;
    Location records{};

    friend bool operator==(const BatchLaunch&, const BatchLaunch&) = default;
};

/// The offset and the size are multiples of 4.
struct Fill {
    Location destination{};
    std::uint64_t size = 0;
    std::uint32_t pattern = 0;

    friend bool operator==(const Fill&, const Fill&) = default;
};

/// The ranges do not overlap.
struct Copy {
    Location source{};
    Location destination{};
    std::uint64_t size = 0;

    friend bool operator==(const Copy&, const Copy&) = default;
};

struct ImagePlace {
    const Image* image = nullptr;
    TexelPosition origin{};

    friend bool operator==(const ImagePlace&, const ImagePlace&) = default;
};

/// Texels in memory. The start and the pitch are multiples of the texel's size.
struct LinearPlace {
    Location start{};
    std::uint32_t row_pitch = 0;
    std::uint32_t slice_rows = 0;

    friend bool operator==(const LinearPlace&, const LinearPlace&) = default;
};

/// At least one side is an image. The size is not empty, and the sides do not overlap. `z` and `depth` count the layers
/// of an image that has them. For a compressed format, each block counts as one texel.
struct ImageCopy {
    std::variant<ImagePlace, LinearPlace> source{};
    std::variant<ImagePlace, LinearPlace> destination{};
    Extent size{};
    std::uint32_t texel_bytes = 0;

    friend bool operator==(const ImageCopy&, const ImageCopy&) = default;
};

/// Comes before any other use of an image, and never in a graph.
struct ImageStart {
    const Image* image = nullptr;

    friend bool operator==(const ImageStart&, const ImageStart&) = default;
};

/// Orders all earlier operations before all later ones. A barrier is submitted only to a device that `needs_barriers`.
/// In a graph, a barrier is a node that does nothing.
struct Barrier {
    friend bool operator==(const Barrier&, const Barrier&) = default;
};

struct Range {
    Location location{};
    std::uint64_t size = 0;

    NativeBuffer native() const {
        void* buffer = location.memory->vulkan_buffer();
        return {location.address(), size, buffer, buffer != nullptr ? location.offset : 0};
    }
    friend bool operator==(const Range&, const Range&) = default;
};

/// Work that a callback records. Outside a graph, only a device that `runs_native_commands` gets it. Within a graph,
/// `index` numbers these operations from 0.
struct Native {
    const NativeCallback* callback = nullptr;
    std::span<const Range> buffers{};
    std::uint32_t index = 0;

    /// The buffers as the callback takes them.
    std::vector<NativeBuffer> native_buffers() const {
        std::vector<NativeBuffer> all(buffers.size());
        std::ranges::transform(buffers, all.begin(), &Range::native);
        return all;
    }
    friend bool operator==(const Native& a, const Native& b) {
        return a.callback == b.callback && std::ranges::equal(a.buffers, b.buffers);
    }
};

/// Stores the GPU's clock as 64 bits at `destination`, by the end of the graph. Timestamps occur only in a graph, where
/// they are numbered from 0 and their destinations are consecutive.
struct Timestamp {
    Location destination{};
    std::uint32_t index = 0;

    friend bool operator==(const Timestamp&, const Timestamp&) = default;
};

class Graph;

/// Runs a graph as it is now, after the submission's earlier operations and before its later ones.
struct Replay {
    const Graph* graph = nullptr;
    std::string_view label{};

    friend bool operator==(const Replay&, const Replay&) = default;
};

using Operation = std::variant<Launch, IndirectLaunch, BatchLaunch, Fill, Copy, Barrier, Native, Timestamp, Replay,
                               ImageCopy, ImageStart>;

/// The result has no memory unless the operation is a launch with a condition.
inline Location condition_of(const Operation& operation) {
    const auto* direct = std::get_if<Launch>(&operation);
    const auto* indirect = std::get_if<IndirectLaunch>(&operation);
    return direct != nullptr ? direct->kernel.condition : indirect != nullptr ? indirect->kernel.condition : Location();
}

/// What is known of a launch that has a condition. A driver need not use it.
struct Conditional {
    std::uint32_t operation = 0;
    /// The last operation that writes the word. It precedes the launch.
    std::uint32_t decided_by = 0;
    /// If the word is zero, any of the operations from the launch up to this one can be left out. Two such stretches
    /// are either apart, or one is inside the other.
    std::uint32_t end = 0;

    friend bool operator==(const Conditional&, const Conditional&) = default;
};

struct GraphDesc {
    std::span<const Operation> operations{};
    /// For each operation, the earlier operations that it must follow.
    std::span<const std::vector<std::uint32_t>> dependencies{};
    std::span<const std::byte> arguments{};
    /// A graph of this device that has the same `Native` operations, or null. A new graph should take over what their
    /// callbacks recorded there, and not call them again. The earlier graph can be destroyed first.
    const Graph* earlier = nullptr;
    /// One for each launch that has a condition, in order.
    std::span<const Conditional> conditionals{};
    /// Whether an operation's buffer at this address holds what it held before the replay: no operation of the graph
    /// writes it, or no other operation uses it.
    std::function<bool(std::uint32_t operation, std::uint64_t address)> finds_unchanged{};
};

/// Operations that are recorded once and replayed on one queue. One thread at a time.
class INGOT_API Graph : public Object {
public:
    /// Takes new values for the `changed` operations, none of them `Native`; their kinds, the dependencies and the
    /// conditionals stay. Earlier replays must be unaffected. Returns false if the graph cannot be updated, after which
    /// the graph is of no more use.
    virtual Result<bool> update(const GraphDesc& desc, std::span<const std::uint32_t> changed) = 0;
    /// Returns whatever must stay alive, besides the graph, until a replay that is submitted now completes.
    virtual std::shared_ptr<const void> in_use() const { return nullptr; }
};

class Queue;

/// A value that `queue` has already been given.
struct Wait {
    Queue* queue = nullptr;
    std::uint64_t value = 0;
};

struct SemaphoreValue {
    const Semaphore* semaphore = nullptr;
    std::uint64_t value = 0;
};

/// Shareable and imported objects, which another device may use between this device's submissions.
struct SharedObjects {
    std::vector<const Memory*> memories{};
    std::vector<const Image*> images{};
};

struct Submission {
    std::span<const Wait> waits{};
    std::span<const Operation> operations{};
    std::span<const std::byte> arguments{};
    /// The value is higher than any value that this queue was given before.
    std::uint64_t value = 0;
    std::span<const SemaphoreValue> shared_waits{};
    std::span<const SemaphoreValue> shared_signals{};
    /// The shared objects that the operations may reach, each listed once. Null stands for none.
    const SharedObjects* shared_objects = nullptr;
};

enum class QueueRole {
    general,
    service,  ///< Short transfers that wait for nothing, and should not be held up behind other queues.
};

/// Runs submissions in order. A submission's writes are visible to later submissions, and to the host once the
/// submission is complete.
class INGOT_API Queue : public Object {
public:
    /// One thread at a time. `out_of_memory` means that nothing was signalled. The next call, if there is one, then has
    /// the same value, and brings either the same submission or a submission with no operations. No operation may run
    /// twice. Any other error loses the device.
    virtual Result<void> submit(const Submission& submission) = 0;
    /// The highest value that is complete. It must not block.
    virtual Result<std::uint64_t> completed() = 0;
    /// Whether `value`, which was submitted, completed in time.
    virtual Result<bool> wait(std::uint64_t value, Timeout timeout) = 0;
    virtual NativeContext native() { return {}; }
    /// Called before a context's submission is resolved. An error refuses the submission, and does not lose the device.
    virtual Result<void> check_open() { return {}; }
};

enum class MatmulType { f32, tf32, f64, f16, bf16 };

/// A batch of matrices. Strides count elements.
struct MatrixDesc {
    /// Otherwise each column is contiguous.
    bool row_major = false;
    /// The stride from one column, or row, to the next.
    std::int64_t leading = 0;
    std::int64_t batch_stride = 0;
    /// The alignment of the first element's address, in bytes.
    std::uint32_t alignment = 0;
};

/// `C = alpha * A * B + beta * C`, where A is `m` by `k` and B is `k` by `n`. C is column-major.
struct MatmulDesc {
    MatmulType type = MatmulType::f32;
    std::int64_t m = 0;
    std::int64_t n = 0;
    std::int64_t k = 0;
    std::int64_t batch = 1;
    MatrixDesc a{};
    MatrixDesc b{};
    MatrixDesc c{};
    std::uint64_t max_workspace = 0;
    /// Whether C holds f32, although A and B hold f16 or bf16.
    bool has_f32_result = false;
};

/// The addresses of the matrices and the workspace, and the two factors.
struct MatmulCall {
    std::uint64_t a = 0;
    std::uint64_t b = 0;
    std::uint64_t c = 0;
    std::uint64_t workspace = 0;
    double alpha = 1;
    double beta = 0;
};

/// A vendor library's way of doing one matmul.
class INGOT_API Matmul : public Object {
public:
    virtual std::uint64_t workspace_size() const = 0;
    /// Called from a `Native` operation.
    virtual Result<void> record(const NativeRecording& recording, const MatmulCall& call) const = 0;
};

class INGOT_API Device : public Object {
public:
    virtual CompileTarget target() const = 0;
    /// Whether operations of one submission may overlap unless a `Barrier` separates them.
    virtual bool needs_barriers() const = 0;
    /// Whether its queues take `Native` operations.
    virtual bool runs_native_commands() const { return false; }
    /// Whether its graphs take launches with a `Kernel::condition`. If not, such launches are made indirect.
    virtual bool has_conditions() const { return false; }
    virtual Result<std::unique_ptr<Memory>> allocate(const MemoryDesc& desc) = 0;
    virtual Result<std::unique_ptr<Queue>> create_queue(QueueRole role) = 0;
    virtual Result<std::unique_ptr<Pipeline>> create_pipeline(const CompiledShader& shader,
                                                              const PipelineOptions& options) = 0;
    /// Returns null if the driver has no graphs. A graph's operations are then submitted one by one, with no native
    /// nodes or timing.
    virtual Result<std::unique_ptr<Graph>> create_graph(const GraphDesc& /*desc*/) { return nullptr; }
    /// Returns `unavailable` if there is no library, and `unsupported` if the library cannot do this matmul.
    virtual Result<std::unique_ptr<Matmul>> create_matmul(const MatmulDesc& /*desc*/) {
        return Error{ErrorCode::unavailable, "the backend has no matmul library"};
    }
    /// Nanoseconds for each tick of a `Timestamp`.
    virtual double timestamp_period() const { return 1; }
    /// How many bits of a timestamp are valid; the clock wraps beyond them.
    virtual std::uint32_t timestamp_bits() const { return 64; }

    /// Called only for formats that the adapter lists.
    virtual Result<std::unique_ptr<Image>> create_image(const ImageDesc& /*desc*/) { return lacks("textures"); }
    virtual Result<std::unique_ptr<Semaphore>> create_semaphore(const SemaphoreDesc& /*desc*/) {
        return lacks("shared timelines");
    }
    virtual Result<WrappedMemory> wrap_memory(const NativeBuffer& /*buffer*/) { return lacks("native buffers"); }
    virtual Result<std::unique_ptr<Queue>> wrap_queue(const NativeContext& /*context*/) {
        return lacks("CUDA streams");
    }
    virtual NativeDevice native() const { return {}; }
};

class INGOT_API Driver : public Object {
public:
    virtual std::string name() const = 0;
    /// Lists the most capable adapter first. `GpuBackend` fills in `index` and `backend`.
    virtual std::vector<AdapterInfo> adapters() const = 0;
    /// `desc.adapter` is in range. Of the other fields, the driver has to follow only `busy_waits`.
    virtual Result<std::unique_ptr<Device>> create_device(const DeviceDesc& desc) = 0;
};

}  // namespace ingot::driver
