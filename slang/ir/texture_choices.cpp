// Vulkan cannot hold a texture or a sampler in a variable. So the choice becomes a number, and each use a branch:
//
//     t = c ? a : b;  t.Load(at)   ->  n = c ? 0 : 1;  n == 0 ? a.Load(at) : b.Load(at)
//
// A texture from a handle or a table is a choice of that array, and the index travels beside the number.
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

bool is_choice(Value value) {
    const spv::Op type = value->type() != nullptr ? value->type()->op : spv::OpNop;
    return (value->op == spv::OpPhi || value->op == spv::OpSelect) &&
           (type == spv::OpTypeImage || type == spv::OpTypeSampler);
}

bool has_parts(Value image) { return image->op == spv::OpSampledImage || image->op == spv::OpImageTexelPointer; }

class Chooser {
public:
    explicit Chooser(Module& module) : module_(module), pair_(module.vector(module.u32(), 2)) {}

    void run() {
        module_.for_each([&](Instruction& operation) {
            if (is_choice(&operation)) {
                numbers_[&operation] = module_.make(operation.op, pair_, operation.operands);
            }
        });
        if (numbers_.empty()) {
            return;
        }
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) { return number(builder, operation); });
        for (const auto& [choice, mirror] : mirrors_) {
            mirror->operands = choice->operands;
            for (Operand& operand : mirror->operands) {
                if (Value source = current(operand.value); source->type() == choice->type()) {
                    operand = numbers_.contains(source) ? numbers_[source] : module_.zero(pair_);
                }
            }
        }
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) { return use(builder, operation); });
    }

private:
    /// Puts a pair beside each image and sampler: its variable's number, and its handle.
    Value number(Builder& builder, Instruction& operation) {
        if (is_choice(&operation)) {
            mirrors_.emplace_back(&operation, builder.block()->children.emplace_back(numbers_[&operation]));
        } else if (operation.op == spv::OpLoad &&
                   storage_of(operation.at(0)->type()) == spv::StorageClassUniformConstant) {
            const auto [variable, index] = origin_of(&operation);
            const auto position =
                static_cast<std::uint32_t>(std::ranges::find(variables_, variable) - variables_.begin());
            variables_.resize(std::max<std::size_t>(variables_.size(), position + 1), variable);
            numbers_[&operation] =
                builder.join(pair_, {module_.constant(position), index != nullptr ? index : module_.constant(0)});
        }
        return nullptr;
    }

    /// The numbers of the variables that it can come from.
    std::set<std::uint32_t> candidates(Value choice) const {
        std::set<std::uint32_t> found;
        std::set<Value> seen;
        for (Values open{choice}; !open.empty();) {
            Value value = open.back();
            open.pop_back();
            if (is_choice(value) && seen.insert(value).second) {
                std::ranges::copy(value->values(), std::back_inserter(open));
            } else if (value->op == spv::OpLoad && numbers_.contains(value)) {
                found.insert(static_cast<std::uint32_t>(bits_of(numbers_.at(value)->at(0)).value_or(0)));
            }
        }
        return found;
    }

    Value load(Builder& builder, Value choice, std::uint32_t position) {
        Value variable = variables_[position];
        const bool is_array = pointee_of(variable->type()) != choice->type();
        return load_image(builder, choice->type(),
                          {variable, is_array ? builder.extract(numbers_[choice], 1) : nullptr});
    }

    /// Does the operation on an image and perhaps a sampler, after branching on each that is a choice.
    Values perform(Builder& builder, const Instruction& operation, const Values& parts) {
        const auto choice = std::ranges::find_if(parts, is_choice);
        if (choice == parts.end()) {
            Value image = parts[0];
            if (Value whole = operation.at(0); has_parts(whole)) {
                image = builder.emit(whole->op, whole->type(), {parts.begin(), parts.end()});
            }
            return builder.access_through(image, operation);
        }
        const std::set<std::uint32_t> all = candidates(*choice);
        const std::function<Values(std::set<std::uint32_t>::const_iterator)> from = [&](auto candidate) {
            const auto with_it = [&] {
                Values known = parts;
                std::ranges::replace(known, *choice, load(builder, *choice, *candidate));
                return perform(builder, operation, known);
            };
            if (std::next(candidate) == all.end()) {
                return with_it();
            }
            Value is_it = builder.compare_constant(spv::OpIEqual, builder.extract(numbers_[*choice], 0), *candidate);
            return builder.choose(is_it, with_it, [&] { return from(std::next(candidate)); });
        };
        if (all.empty()) {
            refuse(operation.location, "this texture or sampler was never given a value", ErrorCode::compile_failed);
        }
        return from(all.begin());
    }

    Value use(Builder& builder, Instruction& operation) {
        if (!uses_image(operation)) {
            return nullptr;
        }
        const Values parts = has_parts(operation.at(0)) ? operation.at(0)->values() : Values{operation.at(0)};
        if (std::ranges::none_of(parts, is_choice)) {
            return nullptr;
        }
        return result_or_dropped(builder, perform(builder, operation, parts));
    }

    Module& module_;
    Type pair_;
    Values variables_;
    std::unordered_map<Value, Value> numbers_;
    std::vector<std::pair<Value, Value>> mirrors_;
};

}  // namespace

void branch_on_textures(Module& module) {
    Chooser(module).run();
    remove_dead_code(module);
}

}  // namespace ingot::ir
