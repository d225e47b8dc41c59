#pragma once

#include "tests/support/random_types.hpp"

#include <initializer_list>
#include <random>

namespace ingot::test::random_shader {

/// Random numbers, types and values. A seed gives the same ones with every compiler, as long as no two draws are
/// arguments of one call, whose order C++ leaves open.
class Choices {
public:
    explicit Choices(std::uint64_t seed) : engine_(seed) {}

    std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(engine_() % limit); }
    /// Both ends are possible.
    std::uint32_t between(std::uint32_t least, std::uint32_t most) { return least + below(most - least + 1); }
    bool percent(std::uint32_t chance) { return below(100) < chance; }

    template <class T>
    T one_of(std::initializer_list<T> options) {
        return options.begin()[below(options.size())];
    }
    template <class T>
    const T& one_of(const std::vector<T>& options) {
        return options[below(options.size())];
    }

    ScalarType scalar_type();
    Type scalar_or_vector_type();
    /// Favours small numbers, and those at which arithmetic and conversions change their behaviour. No float is
    /// denormal.
    Scalars value(const Type& type);

private:
    Scalar integer(ScalarType type);
    double real(ScalarType type);

    std::mt19937_64 engine_;
};

}  // namespace ingot::test::random_shader
