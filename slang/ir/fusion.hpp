#pragma once

/// What the compiler does for fusion: it lists a shader's accesses, and makes one kernel of several shaders.

#include "slang/ir/arguments.hpp"
#include "slang/ir/fused_shader.hpp"
#include "slang/ir/index_terms.hpp"

namespace ingot::ir {

struct FoundAccesses {
    ThreadAccesses list;
    /// The operation behind each access of the list.
    Values operations;
};

/// It changes nothing, and must come before memory is lowered.
FoundAccesses find_thread_accesses(const Module& module, const std::vector<Resource>& resources,
                                   std::array<std::uint32_t, 3> group_size, const ValueAt& value_at);

/// Replaces the accesses to a part's kept buffers with accesses to variables, which `Linker` shares among the parts.
/// `words` is where the part's share of the kernel's own words starts.
void keep_in_registers(Module& module, const std::vector<Resource>& resources, const FoundAccesses& found,
                       const PartShape& shape, Arguments& arguments, Arguments::Place words);

/// Makes a module whose entry point calls each part's in turn.
class Linker {
public:
    Linker(ArgumentRules rules, std::uint32_t own_words);

    /// Where the kernel's own words start.
    Arguments::Place own_words() const { return own_words_; }
    /// What the parts so far have taken of the arguments. The next part's `Arguments` start from these.
    const std::vector<ArgumentLayout::Block>& blocks() const { return layout_.blocks; }

    struct Part {
        const Module& module;
        /// Its parameters and its user words are already numbered as the kernel has them.
        const ArgumentLayout& layout;
        std::array<std::uint32_t, 3> group_size;
        /// Set if the part is guarded.
        std::optional<Arguments::Place> group_counts;
    };
    /// For a part that is lowered.
    void add(const Part& part);
    Module finish(ArgumentLayout& layout) &&;

private:
    void share_variables(Value function, std::uint32_t first_binding);
    void call_guarded(Value function, const Part& part);

    ArgumentRules rules_;
    Module module_;
    Value entry_;
    Builder builder_{module_, entry_};
    Arguments arguments_{module_, rules_};
    Arguments::Place own_words_;
    ArgumentLayout layout_;
    std::map<std::string, Value> registers_;
};

/// How the name of each variable of `keep_in_registers` starts. No name from a shader has a space.
inline constexpr std::string_view register_prefix = "kept ";
/// A new variable of that kind, which starts as zero.
Value register_variable(Module& module, std::string_view name);

}  // namespace ingot::ir
