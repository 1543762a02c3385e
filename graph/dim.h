#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "core/tensor/axis_vector.h"
#include "core/tensor/shape.h"

namespace sardonyx {

/// What is known of a size: a constant, a constant times a few symbols, or nothing. Arithmetic that leaves this form,
/// or overflows, gives nothing.
class Dim {
public:
    /// Stands for a size that is fixed within one run. Never zero.
    using Symbol = std::uint16_t;

    Dim() = default;
    Dim(int64_t constant) : factor_(constant), known_(true) {}
    static Dim symbol(Symbol symbol);

    [[nodiscard]] bool is_unknown() const { return !known_; }
    [[nodiscard]] bool is_constant() const { return known_ && symbols_[0] == 0; }

    /// The constant, or the factor in front of the symbols.
    [[nodiscard]] int64_t value() const { return factor_; }

    /// Whether the two are provably equal. An unknown size does not even equal itself.
    bool operator==(const Dim& other) const {
        return known_ && other.known_ && factor_ == other.factor_ && symbols_ == other.symbols_;
    }

    friend Dim operator+(const Dim& left, const Dim& right);
    friend Dim operator-(const Dim& left, const Dim& right);
    friend Dim operator*(const Dim& left, const Dim& right);

    /// Constants divide towards zero. Symbolic sizes must divide exactly.
    friend Dim operator/(const Dim& left, const Dim& right);

    friend std::string to_string(const Dim& dim);

private:
    int64_t factor_ = 0;
    std::array<Symbol, 3> symbols_{};  // In falling order, so unused places come last.
    bool known_ = false;
};

using Dims = AxisVector<Dim>;

/// Whether the two are provably unequal.
bool differ(const Dim& left, const Dim& right);

bool may_be_equal(const Dims& left, const Dims& right);

/// The more telling of two descriptions of one size.
Dim more_precise(const Dim& preferred, const Dim& other);

Dim product(const Dims& dims);
Dims to_dims(std::span<const int64_t> sizes);

/// The sizes, if all are constants.
std::optional<Shape> to_shape(const Dims& dims);

/// NumPy's rule. Throws when the shapes provably do not broadcast.
Dims broadcast_dims(const Dims& left, const Dims& right);

/// Written as `[s1, 3, 2*s2, ?]`.
std::string to_string(const Dims& dims);

}  // namespace sardonyx
