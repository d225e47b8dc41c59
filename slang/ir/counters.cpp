// The counter of a RWStructuredBuffer is a parameter of its own, which exists only if the code uses it:
//
//     atomic++(buffers[n])   ->  atomic++(buffers[counter of n][0])
#include "slang/ir/passes.hpp"

namespace ingot::ir {

void bind_counters(Module& module, std::vector<Resource>& resources, const AddCounter& add_counter) {
    Type words = module.make(spv::OpTypeRuntimeArray, nullptr, {module.u32()});
    words->decorate({spv::DecorationArrayStride, {4}});
    Value buffers = numbered_buffers(module, module.block_of(words), spv::StorageClassStorageBuffer);
    std::map<std::uint64_t, Value> counters;
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        if (!is_atomic(operation) || pointee_of(operation.at(0)->type())->op != spv::OpTypeStruct) {
            return nullptr;
        }
        const std::optional<std::uint64_t> number = bits_of(operation.at(0)->at(1));
        if (!number) {
            refuse(operation.location,
                   "a buffer that is chosen at run time has no counter; use InterlockedAdd on a buffer of counters");
        }
        Value& counter = counters[*number];
        if (counter == nullptr) {
            counter = module.constant(static_cast<std::uint32_t>(resources.size()));
            resources.push_back({Resource::Kind::elements, add_counter(resources.at(*number).source), 4});
        }
        operation.operands[0] =
            builder.emit(spv::OpAccessChain, module.pointer(spv::StorageClassStorageBuffer, module.u32()),
                         {buffers, counter, module.constant(0), module.constant(0)});
        return nullptr;
    });
}

}  // namespace ingot::ir
