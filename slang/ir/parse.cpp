#include "slang/ir/binary.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::ir {
namespace {

using WordSpan = std::span<const std::uint32_t>;

std::string take_string(WordSpan& words) {
    const std::string_view bytes(reinterpret_cast<const char*>(words.data()), words.size_bytes());
    const std::string_view text = bytes.substr(0, bytes.find('\0'));
    words = words.subspan(std::min(words.size(), (text.size() / 4) + 1));
    return std::string(text);
}

class Parser {
public:
    explicit Parser(Module& module) : module_(module) {}

    Value run(WordSpan words) {
        constexpr std::size_t header = 5;
        if (words.size() < header || words[0] != spv::MagicNumber) {
            refuse({}, "the code is not SPIR-V", ErrorCode::compile_failed);
        }
        module_.version = words[1];
        for (words = words.subspan(header); !words.empty();) {
            const std::uint32_t count = words[0] >> 16;
            // Slang lets the count of such an instruction wrap around.
            if ((words[0] & 0xffff) == spv::OpConstantComposite && words.size() > 1 &&
                count_of(current(find(words[1]))) > 65532) {
                refuse({}, "a constant has more than 65,532 elements; put it in a buffer", ErrorCode::limit_exceeded);
            }
            if (count == 0 || count > words.size()) {
                refuse(location_, "the SPIR-V is cut short", ErrorCode::compile_failed);
            }
            read(static_cast<spv::Op>(words[0] & 0xffff), words.subspan(1, count - 1));
            words = words.subspan(count);
        }
        return entry_;
    }

private:
    /// An instruction exists from its first mention.
    Value find(std::uint32_t id) {
        Value& value = by_id_[id];
        return value = value != nullptr ? value : module_.make(spv::OpNop);
    }

    void read(spv::Op op, WordSpan words) {
        switch (op) {
            case spv::OpCapability: module_.capabilities.insert(static_cast<spv::Capability>(words[0])); break;
            case spv::OpExtension: module_.extensions.insert(take_string(words)); break;
            case spv::OpMemoryModel:
                module_.addressing = static_cast<spv::AddressingModel>(words[0]);
                module_.memory_model = static_cast<spv::MemoryModel>(words[1]);
                break;
            case spv::OpEntryPoint: entry_ = entry_ != nullptr ? entry_ : find(words[1]); break;
            case spv::OpName: {
                WordSpan text = words.subspan(1);
                names_[words[0]] = take_string(text);
                break;
            }
            case spv::OpDecorate:
                find(words[0])->decorate({static_cast<spv::Decoration>(words[1]), {words.begin() + 2, words.end()}});
                break;
            case spv::OpMemberDecorate:
                find(words[0])->decorations.push_back(
                    {static_cast<spv::Decoration>(words[2]), {words.begin() + 3, words.end()}, words[1]});
                break;
            case spv::OpLine:
                // Lines of Slang's own library and of Ingot's are no help, so the user's last line stays.
                if (Value file = find(words[0]);
                    !file->name.ends_with(".meta.slang") && !file->name.starts_with("ingot/")) {
                    location_ = {file, words[1]};
                }
                break;
            case spv::OpFunctionEnd:
                function_ = nullptr;
                location_ = {};
                break;
            case spv::OpNoLine:
            case spv::OpSource:
            case spv::OpSourceContinued:
            case spv::OpSourceExtension:
            case spv::OpModuleProcessed:
            case spv::OpMemberName:
            case spv::OpDecorateId:
            case spv::OpDecorateString:
            case spv::OpMemberDecorateString:
            case spv::OpTypeForwardPointer: break;
            default: place(read_instruction(op, words));
        }
    }

    Value read_instruction(spv::Op op, WordSpan words) {
        std::optional<std::string_view> form = operands_of(op);
        if (!form) {
            refuse(location_,
                   fmt::format("the shader uses an operation that Ingot lacks (opcode {})", static_cast<int>(op)));
        }
        bool has_result = false;
        bool has_type = false;
        spv::HasResultAndType(op, &has_result, &has_type);
        Value value = has_result ? find(words[has_type ? 1 : 0]) : module_.make(op);
        value->op = op;
        value->result_type = has_type ? find(words[0]) : nullptr;
        value->location = location_;
        if (op == spv::OpVariable || op == spv::OpFunction) {
            value->name = names_[words[1]];
        }
        words = words.subspan((has_result ? 1U : 0U) + (has_type ? 1U : 0U));
        if (op == spv::OpSwitch && width_of(current(find(words[0]))->type()) == 64) {
            refuse(location_, "Slang keeps only 32 bits of each case of a switch on a 64-bit integer; use if and else");
        }
        if (op == spv::OpExtInst || op == spv::OpSpecConstantOp) {
            form = op == spv::OpExtInst ? "il*i" : "l*i";
        }
        read_operands(*value, *form, words);
        return value;
    }

    void read_operands(Instruction& value, std::string_view form, WordSpan& words) {
        const std::size_t repeat = form.find('*');
        for (std::size_t at = 0; at < form.size() && !words.empty();) {
            if (form[at] != '*') {
                read_operand(value, form[at], words);
            }
            at = at + 1 == form.size() ? repeat : at + 1;
        }
    }

    void read_operand(Instruction& value, char kind, WordSpan& words) {
        if (kind == 's') {
            value.name = take_string(words);
            return;
        }
        const std::uint32_t word = words[0];
        words = words.subspan(1);
        value.operands.push_back(kind == 'i' ? Operand(find(word)) : Operand(word));
        if (kind == 'i' || kind == 'l') {
            return;
        }
        for (std::uint32_t bit = 1; is_mask(kind) && bit != 0; bit <<= 1) {
            read_operands(value, (word & bit) != 0 ? parameters_of(kind, bit) : "", words);
        }
        read_operands(value, is_mask(kind) ? "" : parameters_of(kind, word), words);
    }

    void place(Value value) {
        if (value->op == spv::OpExecutionMode || value->op == spv::OpExecutionModeId) {
            value->operands.erase(value->operands.begin());
            module_.modes.push_back(value);
        } else if (value->op == spv::OpFunction) {
            function_ = value;
        } else if (function_ == nullptr || value->op == spv::OpUndef) {
            module_.share(value);
        } else if (value->op == spv::OpLabel || value->op == spv::OpFunctionParameter) {
            function_->children.push_back(value);
        } else {
            function_->children.back()->children.push_back(value);
        }
    }

    Module& module_;
    Value entry_ = nullptr;
    std::unordered_map<std::uint32_t, Value> by_id_;
    std::unordered_map<std::uint32_t, std::string> names_;
    Value function_ = nullptr;
    Location location_;
};

}  // namespace

Module parse(std::span<const std::uint32_t> words) {
    Module module;
    module.entry = parse_into(module, words);
    return module;
}

Value parse_into(Module& module, std::span<const std::uint32_t> words) { return Parser(module).run(words); }

}  // namespace ingot::ir
