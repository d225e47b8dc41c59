// Giving tensors to dispatches and schemes.
#include <ingot/scheme.hpp>

#include "support/failure.hpp"
#include "tensor/element.hpp"
#include "tensor/storage.hpp"

namespace ingot {
namespace {

/// A contiguous tensor's bytes, wherever its slice is at the time.
class TensorSource final : public BufferSource {
public:
    TensorSource(const Tensor& tensor, bool is_written) : tensor_(tensor), is_written_(is_written) {}

    /// From now on it tells its nodes when the slice moves.
    void follow() {
        follower_ = std::make_shared<const detail::Follower>(detail::Follower{.apply = [this] { moved(); }});
        detail::TensorView::of(tensor_).add_follower(follower_);
    }

    Result<Buffer> buffer() const override {
        return guarded([&] {
            if (is_written_) {
                storage().check_writable();
            }
            return unwrap(tensor_.buffer());
        });
    }

    /// `buffer` says what is wrong with a tensor that is not contiguous.
    std::optional<Transient> as_transient() const override {
        if (storage().transient() == nullptr) {
            return std::nullopt;
        }
        const Result<Transient> view = tensor_.transient_view();
        return view ? std::optional(view.value()) : std::nullopt;
    }

    /// Refuses a parameter of scalars, vectors or matrices of another type than the tensor's.
    Result<void> check(const Reflection& reflection, std::string_view name) const override {
        const std::optional<ParameterPart> part = reflection.find(name);
        if (!part || part->parameter->kind == ParameterKind::byte_buffer) {
            return {};
        }
        const DataType* element = &reflection.types[part->type];
        element = element->kind == TypeKind::handle ? &reflection.types[element->element] : element;
        const DataType* leaf = element;
        while (leaf->kind == TypeKind::sequence) {
            leaf = &reflection.types[leaf->element];
        }
        const bool takes_bits = leaf->scalar == ScalarType::u16 && tensor_.dtype() == DType::bf16;
        if (leaf->kind != TypeKind::scalar || leaf->scalar == tensor::scalar_of(tensor_.dtype()) || takes_bits) {
            return {};
        }
        return Error{
            ErrorCode::type_mismatch,
            fmt::format(
                "parameter \"{}\" takes {}, but {} holds {}; cast it, or bind its buffer() to reinterpret the bits",
                name, element->name, storage().describe(), to_string(tensor_.dtype()))};
    }

private:
    const detail::TensorStorage& storage() const { return *detail::TensorView::of(tensor_).storage; }

    Tensor tensor_;
    bool is_written_;
    std::shared_ptr<const detail::Follower> follower_;
};

}  // namespace

Dispatch& Dispatch::bind(std::string_view name, const Tensor& tensor) {
    return bind(name, TensorSource(tensor, false));
}

Node& Node::bind(std::string_view name, const Tensor& tensor, std::optional<Access> access) {
    const auto source = std::make_shared<TensorSource>(tensor, false);
    source->follow();
    return bind(name, source, access);
}

void Deposit::bind(const Tensor& tensor) const { bind(std::make_shared<TensorSource>(tensor, true)); }

void Withdrawal::bind(const Tensor& tensor) const { bind(std::make_shared<TensorSource>(tensor, false)); }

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

Withdrawal Scheme::withdraw(const Tensor& tensor, const GpuLength& length) {
    GpuLength of_rows = length;
    if (length.element_size == 0) {
        const std::uint64_t row = tensor.rank() == 0 || tensor.count() == 0 ? 1 : tensor.count() / tensor.shape()[0];
        of_rows.element_size = row * size_of(tensor.dtype());
    }
    const Withdrawal added = withdraw(BufferHandle{}, of_rows);
    added.bind(tensor);
    return added;
}

}  // namespace ingot
