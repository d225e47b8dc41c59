#include "slang/ir/binary.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::ir {
namespace {

using Words = std::vector<std::uint32_t>;

Words with_string(Words words, std::string_view text) {
    const std::size_t start = words.size();
    words.resize(start + (text.size() / 4) + 1);
    text.copy(reinterpret_cast<char*>(&words[start]), text.size());
    return words;
}

void add(Binary& section, spv::Op op, const Words& words, const Location& location = {}) {
    if (words.size() >= 0xffff) {
        refuse(location, "a constant or a list of values has more than 65,532 elements; put it in a buffer",
               ErrorCode::limit_exceeded);
    }
    section.words.push_back(static_cast<std::uint32_t>(words.size() + 1) << 16 | op);
    section.words.insert(section.words.end(), words.begin(), words.end());
    section.locations.push_back(location);
}

class Writer {
public:
    Writer(const Module& module, Lines lines) : module_(module), lines_(lines) {}

    Binary run() {
        for (Value global : module_.globals()) {
            write_global(global);
        }
        for (Value function : module_.functions()) {
            write_function(function);
        }
        Binary all{{spv::MagicNumber, module_.version, 0, next_id_, 0}, {}};
        for (const spv::Capability capability : module_.capabilities) {
            add(all, spv::OpCapability, {capability});
        }
        for (const std::string& extension : module_.extensions) {
            add(all, spv::OpExtension, with_string({}, extension));
        }
        for (const Binary& section : {imports_, entry_point(), strings_, names_, decorations_, globals_, code_}) {
            all.words.insert(all.words.end(), section.words.begin(), section.words.end());
            all.locations.insert(all.locations.end(), section.locations.begin(), section.locations.end());
        }
        return all;
    }

private:
    std::uint32_t id_of(Value value) {
        const auto [entry, is_new] = ids_.try_emplace(value, next_id_);
        next_id_ += is_new ? 1 : 0;
        if (is_new && value->op == spv::OpString) {
            add(strings_, value->op, with_string({entry->second}, value->name));
        } else if (is_new && is_recursive(value)) {
            add(globals_, spv::OpTypeForwardPointer, {entry->second, storage_of(value)});
        }
        return entry->second;
    }

    Words operand_words(const Instruction& value) {
        Words words;
        for (const Operand& operand : value.operands) {
            words.push_back(operand.value != nullptr ? id_of(current(operand.value)) : operand.literal);
        }
        return words;
    }

    void write(Binary& section, Value value) {
        bool has_result = false;
        bool has_type = false;
        spv::HasResultAndType(value->op, &has_result, &has_type);
        Words words = operand_words(*value);
        if (has_result) {
            words.insert(words.begin(), id_of(value));
        }
        if (has_type) {
            words.insert(words.begin(), id_of(value->type()));
        }
        add(section, value->op, words, value->location);
        if (!value->name.empty()) {
            add(names_, spv::OpName, with_string({id_of(value)}, value->name));
        }
        for (const Decoration& decoration : value->decorations) {
            const bool is_whole = decoration.member == Decoration::whole;
            words = is_whole ? Words{id_of(value), decoration.kind}
                             : Words{id_of(value), decoration.member, decoration.kind};
            words.insert(words.end(), decoration.words.begin(), decoration.words.end());
            add(decorations_, is_whole ? spv::OpDecorate : spv::OpMemberDecorate, words, value->location);
        }
    }

    void write_global(Value value) {
        if (value->op == spv::OpExtInstImport) {
            add(imports_, value->op, with_string({id_of(value)}, value->name));
            return;
        }
        // A pass that changes a type can make it equal to another, which SPIR-V forbids.
        if (value->result_type == nullptr && value->decorations.empty() && value->op != spv::OpTypeStruct &&
            value->op != spv::OpString && !is_recursive(value)) {
            Words key = operand_words(*value);
            key.push_back(value->op);
            if (const auto [first, is_new] = types_.try_emplace(key, value); !is_new) {
                ids_[value] = id_of(first->second);
                return;
            }
        }
        if (value->op != spv::OpString) {
            write(globals_, value);
        }
        if (value->op == spv::OpVariable) {
            variables_.push_back(id_of(value));
        }
    }

    void write_function(Value function) {
        write(code_, function);
        for (Value child : function->children) {
            write(code_, child);
            Location written;
            for (Value operation : child->children) {
                const Location& location = operation->location;
                const bool follows_merge = operation == child->children.back() && merge_of(child) != nullptr;
                if (lines_ == Lines::keep && location.file != nullptr && location != written && !follows_merge) {
                    add(code_, spv::OpLine, {id_of(location.file), location.line, 0});
                    written = location;
                }
                write(code_, operation);
            }
        }
        add(code_, spv::OpFunctionEnd, {});
    }

    Binary entry_point() {
        Binary section;
        add(section, spv::OpMemoryModel, {module_.addressing, module_.memory_model});
        Words words = with_string({spv::ExecutionModelGLCompute, id_of(module_.entry)}, "main");
        words.insert(words.end(), variables_.begin(), variables_.end());
        add(section, spv::OpEntryPoint, words);
        for (Value mode : module_.modes) {
            words = operand_words(*mode);
            words.insert(words.begin(), id_of(module_.entry));
            add(section, mode->op, words);
        }
        return section;
    }

    const Module& module_;
    Lines lines_;
    std::unordered_map<Value, std::uint32_t> ids_;
    std::uint32_t next_id_ = 1;
    std::map<Words, Type> types_;
    Words variables_;
    Binary imports_;
    Binary strings_;
    Binary names_;
    Binary decorations_;
    Binary globals_;
    Binary code_;
};

}  // namespace

Binary assemble(const Module& module, Lines lines) { return Writer(module, lines).run(); }

}  // namespace ingot::ir
