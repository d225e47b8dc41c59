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
    enum class Use { elements, written_elements, bytes };

    TensorSource(const Tensor& tensor, Use use)
        : tensor_(tensor), use_(use), least_count_(use == Use::bytes ? tensor.count() : 0) {}

    /// From now on it tells its nodes when the slice moves.
    void follow() {
        follower_ = std::make_shared<const detail::Follower>(detail::Follower{.apply = [this] { moved(); }});
        detail::TensorView::of(tensor_).add_follower(follower_);
    }

    Result<Buffer> buffer() const override {
        return guarded([&] {
            if (use_ == Use::written_elements) {
                storage().check_writable();
            }
            if (is_too_short()) {
                fail(ErrorCode::out_of_range, "a slice of {} had {} elements, and now has only {}",
                     storage().describe(), least_count_, tensor_.count());
            }
            return unwrap(tensor_.buffer());
        });
    }

    /// `buffer` says what is wrong with a tensor that is not contiguous, or too short.
    std::optional<Transient> as_transient() const override {
        if (storage().transient() == nullptr || is_too_short()) {
            return std::nullopt;
        }
        const Result<Transient> view = tensor_.as_transient();
        return view ? std::optional(view.value()) : std::nullopt;
    }

    /// Refuses a parameter of scalars, vectors or matrices of another type than the tensor's.
    Result<void> check(const Reflection& reflection, std::string_view name) const override {
        const std::optional<ParameterPart> part = reflection.find(name);
        if (use_ == Use::bytes || !part || part->parameter->kind == ParameterKind::byte_buffer) {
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
        return Error{ErrorCode::type_mismatch,
                     fmt::format("parameter \"{}\" takes {}, but {} holds {}; cast it, or reinterpret the bits by "
                                 "binding its buffer(), or "
                                 "in a scheme its byte_source()",
                                 name, element->name, storage().describe(), to_string(tensor_.dtype()))};
    }

    /// One row.
    std::uint64_t element_size() const override {
        const bool has_rows = tensor_.rank() != 0 && tensor_.count() != 0;
        return (has_rows ? tensor_.count() / tensor_.shape()[0] : 1) * size_of(tensor_.dtype());
    }

private:
    const detail::TensorStorage& storage() const { return *detail::TensorView::of(tensor_).storage; }
    bool is_too_short() const { return least_count_ != 0 && tensor_.count() < least_count_; }

    Tensor tensor_;
    Use use_;
    std::uint64_t least_count_;
    std::shared_ptr<const detail::Follower> follower_;
};

}  // namespace

std::shared_ptr<const BufferSource> Tensor::byte_source() const {
    const auto source = std::make_shared<TensorSource>(*this, TensorSource::Use::bytes);
    source->follow();
    return source;
}

Dispatch& Dispatch::bind(std::string_view name, const Tensor& tensor) {
    return bind(name, TensorSource(tensor, TensorSource::Use::elements));
}

Node& Node::bind(std::string_view name, const Tensor& tensor, std::optional<Access> access) {
    const auto source = std::make_shared<TensorSource>(tensor, TensorSource::Use::elements);
    source->follow();
    return bind(name, source, access);
}

void Deposit::bind(const Tensor& tensor) const {
    bind(std::make_shared<TensorSource>(tensor, TensorSource::Use::written_elements));
}

void Withdrawal::bind(const Tensor& tensor) const {
    bind(std::make_shared<TensorSource>(tensor, TensorSource::Use::elements));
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

Withdrawal Scheme::withdraw(const Tensor& tensor, const GpuLength& length) {
    const Withdrawal added = withdraw(BufferHandle{}, length);
    added.bind(tensor);
    return added;
}

}  // namespace ingot
