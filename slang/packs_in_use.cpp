#include "slang/packs_in_use.hpp"

#include "slang/pack_imports.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Objects that are listed for as long as they live.
template <class T>
class Living {
public:
    /// Never destroyed: other threads may compile during the exit.
    static Living& all() {
        static auto* const instance = new Living;
        return *instance;
    }

    std::shared_ptr<T> add(std::shared_ptr<T> object) {
        const std::scoped_lock lock(mutex_);
        std::erase_if(listed_, [](const std::weak_ptr<T>& each) { return each.expired(); });
        listed_.push_back(object);
        return object;
    }

    /// The newest first.
    std::vector<std::shared_ptr<T>> now() {
        std::vector<std::shared_ptr<T>> alive;
        const std::scoped_lock lock(mutex_);
        for (auto each = listed_.rbegin(); each != listed_.rend(); ++each) {
            if (std::shared_ptr<T> object = each->lock()) {
                alive.push_back(std::move(object));
            }
        }
        return alive;
    }

private:
    std::mutex mutex_;
    std::vector<std::weak_ptr<T>> listed_;
};

using Packs = Living<const PackFile>;
using Recorders = Living<detail::RecordedJobs>;

}  // namespace

std::shared_ptr<const PackFile> open_pack(std::shared_ptr<const ShaderDesc> shader) {
    return Packs::all().add(std::make_shared<const PackFile>(std::move(shader)));
}

bool has_packs_in_use() { return !Packs::all().now().empty(); }

Result<CompiledShader> find_packed(const CompileJob& job, std::string_view name) {
    std::string reason = fmt::format("no pack in use has {}", name);
    std::pair<const PackFile*, const PackedProgram*> found;
    const std::vector packs = Packs::all().now();
    if (std::ranges::any_of(packs, [&](const auto& pack) { return pack->has_file(job.shader.path); })) {
        reason += " with this text and these options, for this device";
    }
    for (const auto& pack : packs) {
        const PackedProgram* program = pack->find(job);
        if (program == nullptr) {
            continue;
        }
        if (const PackedImport* changed = changed_import(program->imports, job.shader)) {
            reason = fmt::format("{} was packed with another text of {}, which it imports", name, changed->path);
        } else if (found.second == nullptr) {
            found = {pack.get(), program};
        } else if (found.second->imports != program->imports) {
            fail(ErrorCode::invalid_argument,
                 "two packs in use have {} with different imports; load it from its pack, or give one of them a define",
                 name);
        }
    }
    if (found.second == nullptr) {
        return Error{ErrorCode::unavailable, std::move(reason)};
    }
    return found.first->code_of(*found.second, job.target);
}

Result<void> use_pack(const ShaderDesc& pack) {
    return guarded([&] {
        struct Kept {
            std::mutex mutex;
            std::vector<std::shared_ptr<const PackFile>> packs;
        };
        static auto* const kept = new Kept;
        const std::scoped_lock lock(kept->mutex);
        if (std::ranges::none_of(kept->packs, [&](const auto& each) { return each->bytes() == pack.source; })) {
            kept->packs.push_back(open_pack(std::make_shared<const ShaderDesc>(pack)));
        }
    });
}

std::shared_ptr<detail::RecordedJobs> start_recording() {
    return Recorders::all().add(std::make_shared<detail::RecordedJobs>());
}

void add_target(std::vector<CompileTarget>& targets, const CompileTarget& target) {
    const auto is_same = [&](const CompileTarget& each) {
        return each.format == target.format && each.architecture == target.architecture &&
               each.checked == target.checked;
    };
    if (std::ranges::none_of(targets, is_same)) {
        targets.push_back(target);
    }
}

void note_job(const CompileJob& job, const CompiledShader& result, const Dependencies& dependencies) {
    for (const auto& recorder : Recorders::all().now()) {
        const std::scoped_lock lock(recorder->mutex);
        detail::RecordedJobs::Job& noted = recorder->jobs[{pack_key_of(job), result.reflection.entry}];
        noted.job = job;
        add_target(noted.targets, job.target);
        ShaderDesc place{.path = job.shader.path, .options = job.shader.options, .folder = folder_of(job.shader)};
        noted.job.shader.folder = place.folder;
        if (std::ranges::none_of(noted.compiles, [&](const auto& each) { return each.second == dependencies; })) {
            noted.compiles.emplace_back(std::move(place), dependencies);
        }
    }
}

}  // namespace ingot
