// Giving tensors to dispatches and schemes.
#include "runtime/dispatch_parts.hpp"
#include "scheme/state.hpp"
#include "tensor/element.hpp"
#include "tensor/storage.hpp"

namespace ingot {

using detail::TensorView;

namespace {

/// Refuses a parameter of scalars, vectors or matrices of another type than the tensor's.
void check_element(const Tensor& tensor, const Reflection& reflection, std::string_view name) {
    const ParameterPart part = find_parameter(reflection, name);
    const DataType* element = &reflection.types[part.type];
    element = element->kind == TypeKind::handle ? &reflection.types[element->element] : element;
    const DataType* leaf = element;
    while (leaf->kind == TypeKind::sequence) {
        leaf = &reflection.types[leaf->element];
    }
    if (part.parameter->kind != ParameterKind::byte_buffer && leaf->kind == TypeKind::scalar &&
        leaf->scalar != tensor::scalar_of(tensor.dtype())) {
        fail(ErrorCode::type_mismatch,
             "parameter \"{}\" takes {}, but {} holds {}; cast it, or bind its buffer() to reinterpret the bits", name,
             element->name, TensorView::of(tensor).storage->describe(), to_string(tensor.dtype()));
    }
}

Buffer buffer_for(const Tensor& tensor, std::string_view name) {
    return explained([&] { return unwrap(tensor.buffer()); }, [&] { return fmt::format("parameter \"{}\"", name); });
}

}  // namespace

Dispatch& Dispatch::bind(std::string_view name, const Tensor& tensor) {
    const Result<void> bound = guarded([&] {
        const auto buffer = std::make_shared<const Buffer>(buffer_for(tensor, name));
        bind(name, *buffer);
        check_element(tensor, pipeline_.reflection(), name);
        held_.insert_or_assign(std::string(name), buffer);
    });
    if (!bound && !error_) {
        error_ = bound.error();
    }
    return *this;
}

Node& Node::bind(std::string_view name, const Tensor& tensor, std::optional<Access> access) {
    const Result<Buffer> buffer = guarded([&] { return buffer_for(tensor, name); });
    if (!buffer) {
        if (const auto scheme = state_->scheme.lock()) {
            scheme->refuse({buffer.error().code, fmt::format("node \"{}\": {}", state_->name, buffer.error().message)});
        }
        return *this;
    }
    const auto follow = [node = std::weak_ptr(state_), key = std::string(name), tensor, access] {
        if (const auto state = node.lock()) {
            Node(state).bind(key, tensor, access);
        }
    };
    const auto follower = std::make_shared<const detail::Follower>(detail::Follower{.apply = follow});
    TensorView::of(tensor).add_follower(follower);
    // The setting holds the follower and the buffer, so both go when it is replaced or dropped.
    state_->bind(name,
                 {buffer.value(), access,
                  [tensor, follower, bound = buffer.value()](const Reflection& reflection, std::string_view parameter) {
                      check_element(tensor, reflection, parameter);
                  }});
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
