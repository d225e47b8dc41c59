// The collectives of a single rank are copies.
#include "cluster/collective.hpp"
#include "support/failure.hpp"

namespace ingot::cluster {
namespace {

class Copier final : public Mover {
public:
    explicit Copier(const Context& context) : context_(context) {}

    TimelineValue run(const Collective& collective, const HostStep& step) override {
        CommandList list;
        const auto copy = [&](const Part& from, const Part& to) {
            list.copy(step.buffers[from.buffer], from.offset, step.buffers[to.buffer], to.offset, to.size);
        };
        if (collective.output.size != 0) {
            copy(collective.input, collective.output);
        }
        for (std::size_t i = 0; i < collective.sends.size(); ++i) {
            copy(collective.sends[i].part, collective.receives[i].part);
        }
        return list.empty() ? 0 : unwrap(context_.submit(list, {.gpu_waits = {step.after}}));
    }

private:
    Context context_;
};

}  // namespace

std::unique_ptr<Mover> make_copier(const Context& context) { return std::make_unique<Copier>(context); }

}  // namespace ingot::cluster
