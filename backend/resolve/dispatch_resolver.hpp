#pragma once

#include "backend/resolve/checked_arguments.hpp"
#include "commands/dispatch_data.hpp"

namespace ingot {

/// Resolves dispatches and native commands: it checks them, notes their accesses, and encodes their arguments as each
/// pipeline's layout says.
class DispatchResolver {
public:
    explicit DispatchResolver(Resolution& resolution) : resolution_(resolution), work_(resolution.work) {}

    /// A graph keeps a launch of no groups, so that a change of counts is only a patch.
    enum class IfEmpty { drop, keep };

    /// The direct and indirect dispatches that follow do nothing if this word is zero.
    void set_condition(const BufferSpan& word) { condition_ = word; }
    void add_direct(PipelineHandle pipeline, const DispatchOptions& options, const ArgumentsView& arguments,
                    Groups groups, IfEmpty if_empty);
    void add_indirect(PipelineHandle pipeline, const DispatchOptions& options, const ArgumentsView& arguments,
                      const CountsBuffer& counts);
    void add_batch(const Recording& recording, const command::Batch& batch);
    /// Notes the accesses of work that Ingot cannot see into, for the next operation.
    void declare(const DispatchOptions& options);
    void add_native(std::shared_ptr<const NativeCallback> callback, const DispatchOptions& options);

private:
    using Bound = CheckedArguments::Bound;

    /// A buffer or texture among a dispatch's declarations.
    struct Stated {
        const ResourceRecord* resource = nullptr;
        bool writes = false;
        /// Whether a parameter's access covers all of it that the shader can reach.
        bool is_covered = false;
    };

    // Each dispatch goes through these in turn, and each item of a batch through the middle three.
    void begin(PipelineHandle pipeline, const DispatchOptions& options);
    /// Whether there is anything to run.
    bool check_groups(Groups groups) const;
    void access_parameters(bool heed_stated);
    void encode(Work::Bytes root);
    driver::Kernel finish(Work::Bytes arguments);

    void check_declarations(const DispatchOptions& options);
    /// Adds the accesses of the declarations, and says whether they name anything but the parameters' resources.
    bool access_declarations();
    void access_whole(const ResourceRecord& resource, bool writes);
    driver::Kernel encode_one();
    void require(driver::LaunchMode mode);

    // For a pipeline that is checked, or prints.
    void note_given();
    void add_context(bool declares);
    /// A bit for each slot that the dispatch may reach.
    std::vector<std::uint64_t> declared_slots() const;

    Resolution& resolution_;
    Work& work_;
    CheckedArguments arguments_{resolution_};

    BufferSpan condition_;
    PipelineHandle handle_;
    const PipelineRecord* pipeline_ = nullptr;
    /// Whether the shader can reach memory that its arguments do not name.
    bool reaches_further_ = false;
    std::string_view label_;
    std::pmr::vector<std::pair<const SetRecord*, bool>> sets_{resolution_.arena()};
    std::pmr::vector<Stated> stated_{resolution_.arena()};
    /// What the parameters were given, if anything is declared. Stating the access to one of these declares nothing of
    /// what else the shader reaches.
    std::pmr::vector<const ResourceRecord*> given_{resolution_.arena()};
    std::pmr::vector<Work::Bytes> blocks_{resolution_.arena()};
    /// Where the address of the dispatch's context goes, and what its report says that the parameters were given.
    std::pmr::vector<Work::Bytes> context_links_{resolution_.arena()};
    std::vector<Report::Given> reported_;
};

}  // namespace ingot
