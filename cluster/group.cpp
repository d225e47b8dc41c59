#include "cluster/group.hpp"

#include "support/failure.hpp"

#include <ingot/registry.hpp>

#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

namespace ingot::cluster::detail {
namespace {

std::string host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

Device open_own_gpu(std::size_t rank_on_host, const DeviceOptions& options) {
    const std::shared_ptr<GpuBackend> backend = unwrap(open_backend(options.backend));
    // A software or integrated GPU beside better ones is no rank's.
    std::vector<AdapterInfo> gpus = backend->adapters();
    std::erase_if(gpus, [&](const AdapterInfo& each) { return each.type != backend->adapters().front().type; });
    DeviceDesc desc = options.device;
    desc.adapter = gpus.empty() ? 0 : gpus[rank_on_host % gpus.size()].index;
    return unwrap(Device::open_on(backend, desc));
}

Device choose_device(Peers& peers, const Options& options) {
    const std::vector<std::string> hosts = peers.gather(host_name());
    const auto earlier = std::count(hosts.begin(), hosts.begin() + peers.rank(), hosts[peers.rank()]);
    const Result<Device> device = guarded([&] {
        return options.device ? *options.device
                              : open_own_gpu(static_cast<std::size_t>(earlier), options.device_options);
    });
    const std::vector<std::string> errors = peers.gather(device ? "" : device.error().message);
    const auto error = std::ranges::find_if_not(errors, &std::string::empty);
    if (device && error != errors.end()) {
        fail(ErrorCode::unavailable, "rank {} has no device: {}", error - errors.begin(), *error);
    }
    return unwrap(device);
}

Transport choose_transport(Peers& peers, const Device& device, Transport wanted) {
    const std::vector<std::string> wishes = peers.gather(std::to_string(static_cast<int>(wanted)));
    if (const auto other = std::ranges::adjacent_find(wishes, std::not_equal_to{}); other != wishes.end()) {
        fail(ErrorCode::invalid_argument, "ranks {} and {} ask for different transports", other - wishes.begin(),
             other - wishes.begin() + 1);
    }
    // NCCL refuses two ranks on one GPU, unless this variable puts them on different hosts.
    const char* host = std::getenv("NCCL_HOSTID");
    const AdapterInfo adapter = device.adapter();
    const std::vector<std::string> gpus = peers.gather(
        adapter.backend == "cuda" ? fmt::format("{} {}", fmt::join(adapter.uuid, "."), host != nullptr ? host : "")
                                  : "");
    const std::set distinct(gpus.begin(), gpus.end());
    const bool suits_nccl = distinct.size() == gpus.size() && !distinct.contains("");
    if (wanted == Transport::nccl && !suits_nccl) {
        fail(ErrorCode::unsupported, "NCCL needs each rank to have a CUDA GPU to itself");
    }
    if (wanted != Transport::automatic || peers.size() == 1) {
        return wanted;
    }
    return suits_nccl ? Transport::nccl : Transport::mpi;
}

}  // namespace

Group::Group(std::unique_ptr<Peers> peers, const Options& options)
    : peers_(std::move(peers)),
      device_(choose_device(*peers_, options)),
      options_{options.timeout, options.transport, device_},
      transport_(choose_transport(*peers_, device_, options.transport)) {
    const Context context = unwrap(device_.create_context());
    switch (transport_) {
        case Transport::automatic: mover_ = make_copier(context); break;
        case Transport::nccl: mover_ = make_nccl_mover(*peers_, device_, context); break;
        case Transport::mpi: mover_ = make_host_mover(*peers_, device_, context); break;
    }
}

}  // namespace ingot::cluster::detail
