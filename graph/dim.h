#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/tensor/axis_vector.h"
#include "core/tensor/shape.h"

namespace sardonyx {

struct Expression;

/// A size: a constant, a constant times an expression in symbols, or unknown. Arithmetic that overflows is unknown.
///
/// At load, a comparison is true only if it holds for all values of the symbols. So `a < b` and `a >= b` may both be
/// false, and `a != b` only says that nothing proves them equal.
///
/// In a plan, each symbol has the value that it has in the run at hand, so every question has an answer. The answer is
/// recorded as a guard, and the plan serves other runs only if they give the same answers. Code that computes with
/// sizes therefore needs no care to be safe. To make a plan serve many sizes, it asks little, and avoids `value`.
class Dim {
public:
    Dim() = default;
    Dim(int64_t constant) : factor_(constant), expression_(nullptr) {}
    Dim(int64_t factor, const Expression* expression) : factor_(factor), expression_(expression) {}

    [[nodiscard]] bool is_unknown() const { return expression_ == &kUnknown; }

    /// Whether it is a plain number, the same in every run.
    [[nodiscard]] bool is_fixed() const { return expression_ == nullptr; }

    /// Whether `value` can tell it. In a plan, it can tell every size that is not unknown.
    [[nodiscard]] bool is_constant() const { return is_fixed() || is_planned(); }

    /// The number, or else 0. It ties a plan to that number.
    [[nodiscard]] int64_t value() const { return is_fixed() ? factor_ : pin(); }

    [[nodiscard]] int64_t factor() const { return factor_; }
    [[nodiscard]] const Expression* expression() const { return expression_; }

    /// An unknown size does not even equal itself.
    bool operator==(const Dim& other) const {
        return is_fixed() && other.is_fixed() ? factor_ == other.factor_ : equals(other);
    }

private:
    static const Expression kUnknown;

    [[nodiscard]] bool is_planned() const;
    [[nodiscard]] int64_t pin() const;
    [[nodiscard]] bool equals(const Dim& other) const;

    int64_t factor_ = 0;
    const Expression* expression_ = &kUnknown;
};

Dim operator+(const Dim& left, const Dim& right);
Dim operator-(const Dim& left, const Dim& right);
Dim operator*(const Dim& left, const Dim& right);

/// Division is towards zero, as for integers.
Dim operator/(const Dim& left, const Dim& right);
Dim operator%(const Dim& left, const Dim& right);

/// For a size that is not negative, and a positive divisor.
Dim ceil_divide(const Dim& size, int64_t divisor);

Dim minimum(const Dim& left, const Dim& right);
Dim maximum(const Dim& left, const Dim& right);

bool operator<(const Dim& left, const Dim& right);
bool operator<=(const Dim& left, const Dim& right);

inline bool operator>(const Dim& left, const Dim& right) {
    return right < left;
}

inline bool operator>=(const Dim& left, const Dim& right) {
    return right <= left;
}

/// Whether the two are numbers, and unequal.
bool differ(const Dim& left, const Dim& right);

/// Whether `size` is zero whenever `other` is.
bool is_zero_with(const Dim& size, const Dim& other);

/// The more telling of two descriptions of one size.
Dim more_precise(const Dim& preferred, const Dim& other);

/// Written as `2*s1*(s2+1)`. In a plan it is the number, which ties the plan to nothing.
std::string to_string(const Dim& dim);

using Dims = AxisVector<Dim>;

bool may_be_equal(const Dims& left, const Dims& right);

Dim product(const Dims& dims);
Dims to_dims(std::span<const int64_t> sizes);

bool are_constant(const Dims& dims);

/// The sizes, if all are constants. It ties a plan to them.
std::optional<Shape> to_shape(const Dims& dims);

/// NumPy's rule. Throws when the shapes provably do not broadcast.
Dims broadcast_dims(const Dims& left, const Dims& right);

/// Written as `[s1, 3, 2*s2, ?]`.
std::string to_string(const Dims& dims);

}  // namespace sardonyx
