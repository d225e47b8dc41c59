// A table of textures is a buffer of their handles, and a table of samplers is a buffer of their packed members:
//
//     table[i]   ->  heap[i < length ? words[i] : 0]
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"

namespace ingot::ir {

void lower_tables(Module& module, ImageParameters& parameters, const Lowering& lowering) {
    rewrite_all(module, [&](Builder& builder, Instruction& chain) -> Value {
        const auto table = is_access_chain(chain) ? parameters.find(chain.at(0)) : parameters.end();
        if (table == parameters.end()) {
            return nullptr;
        }
        const Arguments::Entry words = lowering.arguments.buffer(builder, table->second.position, 4);
        Value index = builder.wide(chain.at(1));
        const auto load = [&] {
            Value address = builder.apply(spv::OpIAdd, words.address, builder.apply_constant(spv::OpIMul, index, 4));
            return Values{load_at(builder, module.u32(), address, Sharing::plain)};
        };
        // Checked mode reports the null handle that a bad index gives.
        chain.operands[1] = lowering.bounds ? builder.choose(builder.compare(spv::OpULessThan, index, words.length),
                                                             load, [&] { return Values{module.constant(0)}; })[0]
                                            : load()[0];
        return nullptr;
    });
    std::erase_if(parameters, [](const auto& each) { return each.second.is_table; });
}

}  // namespace ingot::ir
