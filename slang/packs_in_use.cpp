#include "slang/packs_in_use.hpp"

#include "slang/stored.hpp"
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

std::optional<CompiledShader> find_packed(const CompileJob& job) {
    for (const auto& pack : Packs::all().now()) {
        if (const PackedProgram* program = pack->find(job)) {
            return pack->code_of(*program, job.target);
        }
    }
    return std::nullopt;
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

void note_job(const CompileJob& job, const CompiledShader& result) {
    for (const auto& recorder : Recorders::all().now()) {
        const std::scoped_lock lock(recorder->mutex);
        detail::RecordedJobs::Job& noted = recorder->jobs[{pack_key_of(job), result.reflection.entry}];
        noted.job = job;
        add_target(noted.targets, job.target);
        if (job.kind == CompileJob::Kind::shader && !result.analysis.empty()) {
            std::string folders = (job.shader.folder / job.shader.path).string();
            for (const std::filesystem::path& path : job.shader.options.search_paths) {
                folders += '\n' + path.string();
            }
            noted.digests[{job.target.format, job.target.checked}][folders] =
                stored::read_accesses(result.analysis).digest;
        }
    }
}

}  // namespace ingot
