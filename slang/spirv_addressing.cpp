#include "slang/spirv_addressing.hpp"

#include "slang/spirv_alignment.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <ranges>

namespace ingot::spirv {
namespace {

constexpr std::uint32_t physical = spv::StorageClassPhysicalStorageBuffer;

bool is_resource_class(std::uint32_t storage) {
    return storage == spv::StorageClassUniform || storage == spv::StorageClassStorageBuffer ||
           storage == spv::StorageClassPushConstant;
}

/// The operands that can be a pointer to a whole block.
std::span<std::uint32_t> pointer_operands(Instruction& instruction) {
    const std::span words(instruction.words);
    switch (instruction.op) {
        case spv::OpAccessChain:
        case spv::OpInBoundsAccessChain:
        case spv::OpLoad:
        case spv::OpCopyObject:
        case spv::OpArrayLength: return words.subspan(2, 1);
        case spv::OpStore:
        case spv::OpCopyMemory: return words.first(2);
        case spv::OpReturnValue: return words;
        case spv::OpFunctionCall:
        case spv::OpSelect:
        case spv::OpPhi: return words.subspan(2);
        default: return {};
    }
}

class Rewriter {
public:
    Rewriter(Module& module, const std::map<Id, Resource>& resources, const AddressTable& table)
        : module_(module), resources_(resources), table_(table) {}

    void run() {
        retire_variables();
        if (table_.words == 0) {
            return;
        }
        module_.require(spv::CapabilityInt64);
        module_.require(spv::CapabilityPhysicalStorageBufferAddresses);
        module_.require("SPV_KHR_physical_storage_buffer");
        u32_ = module_.type(spv::OpTypeInt, {32, 0});
        u64_ = module_.type(spv::OpTypeInt, {64, 0});
        declare_push_constants();
        for (Instruction& instruction : module_.preamble) {
            if (instruction.op == spv::OpMemoryModel) {
                instruction.words[0] = spv::AddressingModelPhysicalStorageBuffer64;
            } else if (instruction.op == spv::OpEntryPoint && table_.kept_variable == 0) {
                instruction.words.push_back(push_constants_);
            }
        }
        std::vector<Instruction> functions = std::exchange(module_.functions, {});
        for (const Instruction& instruction : table_.sink_word ? std::span(functions) : std::span<Instruction>()) {
            types_[instruction.result()] = instruction.result_type();
        }
        for (auto begin = functions.begin(); begin != functions.end();) {
            auto end = std::ranges::find(begin, functions.end(), spv::OpFunctionEnd, &Instruction::op);
            end += end != functions.end() ? 1 : 0;
            rewrite_function({begin, end});
            begin = end;
        }
        declare_physical_accesses(module_, converted_types_, alignments_);
    }

private:
    /// What stands for a resource inside one function.
    struct Access {
        Id pointer = 0;
        Id length = 0;
        Id address = 0;
        const Resource* resource = nullptr;
    };

    /// Removes the variables, and moves their pointer types to physical storage.
    void retire_variables() {
        std::set<Id> removed;
        for (Instruction& instruction : module_.globals) {
            if (instruction.op == spv::OpVariable && is_resource_class(instruction.words[2]) &&
                instruction.words[1] != table_.kept_variable) {
                removed.insert(instruction.words[1]);
                instruction.op = spv::OpNop;
            } else if (instruction.op == spv::OpTypePointer && is_resource_class(instruction.words[1]) &&
                       table_.words != 0 &&
                       (instruction.words[1] != spv::StorageClassPushConstant || table_.kept_variable == 0)) {
                instruction.words[1] = physical;
                converted_types_.insert(instruction.words[0]);
            }
        }
        for (Instruction& instruction : module_.preamble) {
            if (instruction.op == spv::OpName && removed.contains(instruction.words[0])) {
                instruction.op = spv::OpNop;
            } else if (instruction.op == spv::OpEntryPoint) {
                std::vector<std::uint32_t>& words = instruction.words;
                const auto interface =
                    words.begin() + 2 + static_cast<std::ptrdiff_t>(string_words(std::span(words).subspan(2)));
                words.erase(std::remove_if(interface, words.end(), [&](Id id) { return removed.contains(id); }),
                            words.end());
            }
        }
        move_decorations(removed);
    }

    void move_decorations(const std::set<Id>& removed) {
        std::set<std::pair<Id, std::uint32_t>> moved;
        for (Instruction& instruction : module_.annotations) {
            std::vector<std::uint32_t>& words = instruction.words;
            const auto resource = resources_.find(words[0]);
            const bool orders_memory = words[1] == spv::DecorationCoherent || words[1] == spv::DecorationVolatile;
            if (resource != resources_.end() && orders_memory &&
                moved.emplace(resource->second.block, words[1]).second) {
                instruction = {spv::OpMemberDecorate, {resource->second.block, 0, words[1]}};
            } else if (removed.contains(words[0])) {
                instruction.op = spv::OpNop;
            }
        }
    }

    /// The kept variable's members, if there is one, and then the table or its address.
    void declare_push_constants() {
        std::vector<Id> members;
        Id old_block = 0;
        push_constants_ = table_.kept_variable != 0 ? table_.kept_variable : module_.new_id();
        for (Instruction& instruction : module_.globals) {
            if (instruction.op == spv::OpVariable && instruction.words[1] == table_.kept_variable) {
                old_block = module_.get(instruction.words[0]).words[2];
                const std::vector<std::uint32_t>& block = module_.get(old_block).words;
                members.assign(block.begin() + 1, block.end());
                instruction.op = spv::OpNop;
            }
        }
        first_member_ = static_cast<std::uint32_t>(members.size());
        members.resize(members.size() + (table_.in_memory ? 1 : table_.words), u64_);
        const Id block = module_.add_type(spv::OpTypeStruct, members);

        std::vector<Instruction> added{{spv::OpDecorate, {block, spv::DecorationBlock}}};
        for (const Instruction& instruction : module_.annotations) {
            if (instruction.op == spv::OpMemberDecorate && instruction.words[0] == old_block) {
                added.emplace_back(instruction).words[0] = block;
            }
        }
        for (std::uint32_t i = first_member_; i < members.size(); ++i) {
            added.push_back(
                {spv::OpMemberDecorate, {block, i, spv::DecorationOffset, table_.offset + (8 * (i - first_member_))}});
        }
        module_.annotations.insert(module_.annotations.end(), added.begin(), added.end());
        const Id pointer = module_.add_type(spv::OpTypePointer, {spv::StorageClassPushConstant, block});
        module_.add_global({spv::OpVariable, {pointer, push_constants_, spv::StorageClassPushConstant}});
    }

    Id emit(spv::Op op, Id type, std::vector<std::uint32_t> operands) {
        const Id id = module_.new_id();
        operands.insert(operands.begin(), {type, id});
        module_.functions.push_back({op, std::move(operands)});
        return id;
    }

    Id load_pushed(std::uint32_t word) {
        const Id pointer = module_.type(spv::OpTypePointer, {spv::StorageClassPushConstant, u64_});
        return emit(spv::OpLoad, u64_,
                    {emit(spv::OpAccessChain, pointer, {push_constants_, module_.constant(first_member_ + word)})});
    }

    /// `skip` is a further number of bytes, known at run time, or zero.
    Id load_word(std::uint32_t word, Id skip) {
        if (!table_.in_memory) {
            return load_pushed(word);
        }
        Id address = emit(spv::OpIAdd, u64_, {load_pushed(0), module_.constant(std::uint64_t{8} * word, 64)});
        address = skip != 0 ? emit(spv::OpIAdd, u64_, {address, skip}) : address;
        const Id pointer = emit(spv::OpConvertUToPtr, module_.type(spv::OpTypePointer, {physical, u64_}), {address});
        return emit(spv::OpLoad, u64_, {pointer, spv::MemoryAccessAlignedMask, 8});
    }

    Access load_resource(const Resource& resource, Id skip) {
        Access access{.address = load_word(resource.first_word, skip), .resource = &resource};
        const Id type = module_.type(spv::OpTypePointer, {physical, resource.block});
        converted_types_.insert(type);
        access.pointer = emit(spv::OpConvertUToPtr, type, {access.address});
        alignments_[access.pointer] = resource.alignment;
        if (resource.asks_length) {
            access.length = emit(spv::OpUConvert, u32_, {load_word(resource.first_word + 1, skip)});
        }
        return access;
    }

    /// `chain` starts at the access's block.
    void guard(Instruction& chain, const Access& access) {
        if (!access.resource->is_guarded || !is_access_chain(chain) || chain.words.size() < 5) {
            return;
        }
        const Id index = chain.words[4];
        const Instruction* constant = module_.find(index);
        const Id type = constant != nullptr ? constant->result_type() : types_.at(index);
        const Id wide = module_.get(type).words[1] == 64 ? index : emit(spv::OpUConvert, u64_, {index});
        const Id inside = emit(spv::OpULessThan, module_.type(spv::OpTypeBool, {}),
                               {wide, emit(spv::OpUConvert, u64_, {access.length})});
        const Id start =
            emit(spv::OpSelect, u64_, {inside, access.address, load_word(table_.sink_word.value_or(0), 0)});
        chain.words[2] =
            emit(spv::OpConvertUToPtr, module_.type(spv::OpTypePointer, {physical, access.resource->block}), {start});
        alignments_[chain.words[2]] = access.resource->alignment;
        chain.words[4] = emit(spv::OpSelect, type, {inside, index, emit(spv::OpISub, type, {index, index})});
    }

    /// A chain's first index picks one of an array of buffers.
    void select_element(Instruction& chain, const Resource& resource, std::map<Id, Access>& accesses) {
        if (!is_access_chain(chain) || chain.words.size() < 4) {
            fail(ErrorCode::unsupported, "on Vulkan, the array of buffers \"{}\" can only be indexed", resource.name);
        }
        const Id index = emit(spv::OpUConvert, u64_, {chain.words[3]});
        const Id entry_bytes = module_.constant(std::uint64_t{8} * resource.entry_words(), 64);
        const Access access = load_resource(resource, emit(spv::OpIMul, u64_, {index, entry_bytes}));
        chain.words[2] = access.pointer;
        chain.words.erase(chain.words.begin() + 3);
        if (chain.words.size() == 3) {
            accesses[chain.words[1]] = access;
            chain.op = spv::OpNop;
        }
        guard(chain, access);
    }

    void rewrite_function(std::span<Instruction> function) {
        const auto is_opening = [](const Instruction& each) {
            return each.op == spv::OpFunction || each.op == spv::OpFunctionParameter || each.op == spv::OpVariable;
        };
        auto body = std::ranges::find(function, spv::OpLabel, &Instruction::op);
        body = body == function.end() ? body : std::ranges::find_if_not(body + 1, function.end(), is_opening);
        module_.functions.insert(module_.functions.end(), function.begin(), body);

        std::map<Id, Access> accesses;
        for (Instruction& instruction : std::ranges::subrange(body, function.end())) {
            for (const Id id : pointer_operands(instruction)) {
                const auto resource = resources_.find(id);
                if (resource != resources_.end() && resource->second.array_length == 0 && !accesses.contains(id)) {
                    accesses[id] = load_resource(resource->second, 0);
                }
            }
        }
        for (Instruction& instruction : std::ranges::subrange(body, function.end())) {
            rewrite_instruction(instruction, accesses);
            module_.functions.push_back(std::move(instruction));
        }
    }

    void rewrite_instruction(Instruction& instruction, std::map<Id, Access>& accesses) {
        if (instruction.op == spv::OpArrayLength) {
            const auto access = accesses.find(instruction.words[2]);
            if (access == accesses.end()) {
                fail(ErrorCode::unsupported,
                     "on Vulkan, a buffer that is chosen at run time has no dimensions; use a Handle<T>");
            }
            instruction = {spv::OpCopyObject, {instruction.words[0], instruction.words[1], access->second.length}};
            return;
        }
        for (std::uint32_t& id : pointer_operands(instruction)) {
            if (const auto access = accesses.find(id); access != accesses.end()) {
                id = access->second.pointer;
                guard(instruction, access->second);
            } else if (const auto resource = resources_.find(id); resource != resources_.end()) {
                select_element(instruction, resource->second, accesses);
                return;
            }
        }
    }

    Module& module_;
    const std::map<Id, Resource>& resources_;
    const AddressTable& table_;
    Id u32_ = 0;
    Id u64_ = 0;
    Id push_constants_ = 0;
    std::uint32_t first_member_ = 0;
    std::unordered_map<Id, Id> types_;
    std::set<Id> converted_types_;
    std::unordered_map<Id, std::uint32_t> alignments_;
};

Resource describe(const Module& module, const Instruction& variable) {
    Resource resource;
    resource.name = module.name(variable.words[1]);
    resource.is_push_constant = variable.words[2] == spv::StorageClassPushConstant;
    resource.block = module.get(variable.words[0]).words[2];
    if (const Instruction& type = module.get(resource.block); type.op == spv::OpTypeArray) {
        resource.block = type.words[1];
        resource.array_length = module.get(type.words[2]).words[2];
    }
    if (module.get(resource.block).op != spv::OpTypeStruct) {
        fail(ErrorCode::unsupported, "on Vulkan, the array of buffers \"{}\" can have only one dimension",
             resource.name);
    }
    resource.stride =
        module.decoration(module.get(resource.block).words.back(), spv::DecorationArrayStride).value_or(0);
    return resource;
}

}  // namespace

std::map<Id, Resource> find_resources(const Module& module) {
    std::map<Id, Resource> resources;
    std::map<Id, Id> element_of;
    for (Instruction instruction : module.functions) {
        for (Id id : pointer_operands(instruction)) {
            id = element_of.contains(id) ? element_of[id] : id;
            const Instruction* variable = module.find(id);
            if (variable == nullptr || variable->op != spv::OpVariable || !is_resource_class(variable->words[2])) {
                continue;
            }
            if (!resources.contains(id)) {
                resources[id] = describe(module, *variable);
            }
            Resource& resource = resources[id];
            if (instruction.op == spv::OpArrayLength) {
                resource.asks_length = true;
            } else if (!is_access_chain(instruction) || instruction.words.size() < 4) {
                resource.used_whole = true;
            } else if (resource.array_length == 0) {
                resource.member_offsets.insert(
                    module.member_offset(resource.block, module.get(instruction.words[3]).words[2]));
            } else {
                element_of[instruction.words[1]] = id;
            }
        }
    }
    return resources;
}

void address_resources(Module& module, const std::map<Id, Resource>& resources, const AddressTable& table) {
    Rewriter(module, resources, table).run();
}

}  // namespace ingot::spirv
