// Giving tensors to dispatches and schemes.
#include "scheme/state.hpp"
#include "tensor/storage.hpp"

namespace ingot {

using detail::TensorView;

Dispatch& Dispatch::bind(std::string_view name, const Tensor& tensor) {
    const Result<Buffer> buffer = tensor.buffer();
    if (!buffer && !error_) {
        error_ = {buffer.error().code, fmt::format("parameter \"{}\": {}", name, buffer.error().message)};
    }
    return buffer ? bind(name, buffer.value()) : *this;
}

Node& Node::bind(std::string_view name, const Tensor& tensor, std::optional<Access> access) {
    const Result<Buffer> buffer = tensor.buffer();
    if (!buffer) {
        if (const auto scheme = state_->scheme.lock()) {
            scheme->refuse({buffer.error().code, fmt::format(R"(node "{}": parameter "{}": {})", state_->name, name,
                                                             buffer.error().message)});
        }
        return *this;
    }
    // It holds the tensor and the buffer, and the node holds it.
    const auto follow = [node = std::weak_ptr(state_), key = std::string(name), tensor, access,
                         bound = buffer.value()] {
        if (const auto state = node.lock()) {
            Node(state).bind(key, tensor, access);
        }
    };
    const auto follower = std::make_shared<const detail::Follower>(detail::Follower{.apply = follow});
    TensorView::of(tensor).add_follower(follower);
    bind(name, buffer.value(), access);
    state_->kept.insert_or_assign(std::string(name), follower);
    return *this;
}

void Deposit::bind(const Tensor& tensor) const {
    state_->target = [tensor] {
        TensorView::of(tensor).storage->check_writable();
        return Resource(unwrap(tensor.buffer()));
    };
}

void Withdrawal::bind(const Tensor& tensor) const {
    state_->bind([tensor] { return Resource(unwrap(tensor.buffer())); });
}

Deposit Scheme::deposit(const Tensor& tensor) {
    const Deposit added = deposit(BufferHandle{});
    added.bind(tensor);
    return added;
}

Withdrawal Scheme::withdraw(const Tensor& tensor) {
    const Withdrawal added = withdraw(BufferHandle{});
    added.bind(tensor);
    return added;
}

}  // namespace ingot
