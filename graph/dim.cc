// Arithmetic on sizes. Its normal form is shallow: sums gather like terms and products cancel like factors, but a
// product is never multiplied out. So `(past + 1) * batch / batch` is `past + 1`, and sizes stay as small as the graph.

#include "graph/dim.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>

#include "core/fail.h"
#include "core/rounding.h"
#include "graph/expression.h"

namespace sardonyx {
namespace {

using Kind = Expression::Kind;

/// It has no magnitude, so no normal form has it as a factor.
constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();

/// Null if both are fixed, if either is unknown, or if they come from two graphs.
ExpressionTable* table_of(const Dim& left, const Dim& right) {
    ExpressionTable* const first = left.is_fixed() ? nullptr : left.expression()->table;
    ExpressionTable* const second = right.is_fixed() ? nullptr : right.expression()->table;
    return left.is_fixed() ? second : right.is_fixed() || first == second ? first : nullptr;
}

bool are_identical(const Dim& left, const Dim& right) {
    return left.factor() == right.factor() && left.expression() == right.expression();
}

Dim scaled(const Dim& dim, int64_t factor) {
    if (factor == 0) {
        return 0;
    }
    int64_t total = 0;
    if (dim.is_unknown() || __builtin_mul_overflow(dim.factor(), factor, &total)) {
        return {};
    }
    if (dim.is_fixed()) {
        return total;
    }
    const Expression& expression = *dim.expression();
    if (total == kLowest) {
        return {};
    }
    if (int64_t value = 0; expression.table->is_for_plan()) {
        if (__builtin_mul_overflow(total, expression.table->values()[expression.id], &value)) {
            return {};
        }
        // Other sizes must not overflow either.
        const int64_t limit = std::numeric_limits<int64_t>::max() / std::abs(total);
        expression.allow_only(-limit, limit);
    }
    return {total, &expression};
}

/// What a plan makes of a result that it cannot express: it takes the operands as the numbers that they are.
template <typename Operation>
Dim or_from_numbers(const Dim& result, const Dim& left, const Dim& right, Operation operation) {
    const bool needs_numbers = result.is_unknown() && left.is_constant() && right.is_constant();
    return needs_numbers ? operation(Dim(left.value()), Dim(right.value())) : result;
}

/// The operands of an expression of this kind, or else the expression alone. A long list stays whole, so that any two
/// can be joined.
Dims parts_of(const Expression* expression, Kind kind) {
    if (expression == nullptr) {
        return {};
    }
    const bool opens = expression->kind == kind && expression->operands.size() <= kMaxRank / 2;
    return opens ? expression->operands : Dims{Dim(1, expression)};
}

Dim joined(ExpressionTable& table, Kind kind, Dims parts) {
    std::ranges::sort(parts, precedes);
    return parts.size() > 1 ? table.intern(kind, parts) : parts.empty() ? Dim(1) : parts[0];
}

/// False if a factor overflows.
bool add_terms(const Dim& dim, Dims& terms) {
    for (const Dim& part : dim.is_fixed() ? Dims{1} : parts_of(dim.expression(), Kind::kSum)) {
        auto* like = std::ranges::find(terms, part.expression(), &Dim::expression);
        if (like == terms.end()) {
            terms.push_back({0, part.expression()});
        }
        int64_t factor = 0;
        if (__builtin_mul_overflow(part.factor(), dim.factor(), &factor) ||
            __builtin_add_overflow(factor, like->factor(), &factor) || factor == kLowest) {
            return false;
        }
        *like = {factor, part.expression()};
    }
    return true;
}

/// The common factor goes in front, so that `2*s1 + 2` is a multiple of `s1 + 1`.
Dim sum(ExpressionTable& table, const Dim& left, const Dim& right) {
    Dims terms;
    if (!add_terms(left, terms) || !add_terms(right, terms)) {
        return {};
    }
    terms.resize(std::ranges::remove(terms, 0, &Dim::factor).begin() - terms.begin());
    std::ranges::sort(terms, precedes);
    int64_t common = 0;
    for (const Dim& term : terms) {
        common = std::gcd(common, term.factor());
    }
    for (Dim& term : terms) {
        term = {term.factor() / common, term.expression()};
    }
    if (terms.size() == 1) {
        return scaled({1, terms[0].expression()}, terms[0].factor() * common);
    }
    return scaled(joined(table, Kind::kSum, terms), common);
}

/// Removes the factors that both lists have.
void cancel(Dims& dividend, Dims& divisor) {
    for (size_t index = divisor.size(); index-- > 0;) {
        const auto* const shared = std::ranges::find(dividend, divisor[index].expression(), &Dim::expression);
        if (shared != dividend.end()) {
            dividend.erase(shared - dividend.begin());
            divisor.erase(index);
        }
    }
}

Dim quotient(ExpressionTable& table, const Dim& left, const Dim& right) {
    if (left.factor() == kLowest || right.factor() == kLowest) {
        return {};
    }
    Dims above = parts_of(left.expression(), Kind::kProduct);
    Dims below = parts_of(right.expression(), Kind::kProduct);
    cancel(above, below);
    const int64_t common = std::gcd(left.factor(), right.factor());
    const Dim dividend = scaled(joined(table, Kind::kProduct, above), left.factor() / common);
    const Dim divisor = scaled(joined(table, Kind::kProduct, below), right.factor() / common);
    if (divisor.is_fixed() && (dividend.is_fixed() || std::abs(divisor.factor()) == 1)) {
        return dividend.is_fixed() ? dividend / divisor : scaled(dividend, divisor.factor());
    }
    return table_of(dividend, divisor) != nullptr ? table.intern(Kind::kQuotient, {dividend, divisor}) : Dim();
}

/// For the operations that ignore the order of their operands, and repeats among them.
Dim chosen(Kind kind, const Dim& left, const Dim& right) {
    ExpressionTable* const table = table_of(left, right);
    if (table == nullptr) {
        return {};
    }
    Dims parts;
    for (const Dim& dim : {left, right}) {
        for (const Dim& part : dim.factor() == 1 && !dim.is_fixed() ? parts_of(dim.expression(), kind) : Dims{dim}) {
            if (std::ranges::none_of(parts, std::bind_front(are_identical, part))) {
                parts.push_back(part);
            }
        }
    }
    return joined(*table, kind, parts);
}

/// Whether `right` is at least `left + gap`, whatever values the symbols have. It leaves no guard.
bool is_always_above(const Dim& left, const Dim& right, int64_t gap) {
    if (left.is_fixed() && !right.is_unknown()) {
        return gap == 0 ? least_of(right) >= left.factor() : least_of(right) > left.factor();
    }
    ExpressionTable* const table = table_of(left, right);
    // A plan need not search for a proof that a size has an upper bound: hardly any does.
    if (table == nullptr || (right.is_fixed() && table->is_for_plan())) {
        return false;
    }
    const Dim difference = sum(*table, right, {-left.factor(), left.expression()});
    return !difference.is_unknown() && least_of(difference) >= gap;
}

/// The table that can answer any question about the two, if they belong to a plan.
ExpressionTable* plan_of(const Dim& left, const Dim& right) {
    ExpressionTable* const table = table_of(left, right);
    return table != nullptr && table->is_for_plan() ? table : nullptr;
}

}  // namespace

const Expression Dim::kUnknown;

bool Dim::is_planned() const {
    return plan_of(*this, 0) != nullptr;
}

int64_t Dim::pin() const {
    ExpressionTable* const plan = plan_of(*this, 0);
    if (plan == nullptr) {
        return 0;
    }
    plan->decide_equal({1, expression_}, plan->values()[expression_->id]);
    return value_of(*this, plan->values());
}

bool Dim::equals(const Dim& other) const {
    ExpressionTable* const plan = plan_of(*this, other);
    if (plan == nullptr || are_identical(*this, other)) {
        return are_identical(*this, other) && !is_unknown();
    }
    return plan->decide_equal(*this, other);
}

Dim operator+(const Dim& left, const Dim& right) {
    if (int64_t total = 0; left.is_fixed() && right.is_fixed()) {
        return __builtin_add_overflow(left.factor(), right.factor(), &total) ? Dim() : total;
    }
    if (are_identical(left, 0) || are_identical(right, 0)) {
        return left.is_fixed() ? right : left;
    }
    ExpressionTable* const table = table_of(left, right);
    return table != nullptr ? or_from_numbers(sum(*table, left, right), left, right, std::plus()) : Dim();
}

Dim operator-(const Dim& left, const Dim& right) {
    return left + right * -1;
}

Dim operator*(const Dim& left, const Dim& right) {
    if (left.is_fixed() && right.is_fixed()) {
        return scaled(left, right.factor());
    }
    if (left.is_unknown() || right.is_unknown()) {
        return left == 0 || right == 0 ? 0 : Dim();
    }
    Dim result;
    if (left.is_fixed() || right.is_fixed()) {
        result = left.is_fixed() ? scaled(right, left.factor()) : scaled(left, right.factor());
    } else if (ExpressionTable* const table = table_of(left, right)) {
        Dims factors = parts_of(left.expression(), Kind::kProduct);
        factors.append(parts_of(right.expression(), Kind::kProduct));
        result = scaled(scaled(joined(*table, Kind::kProduct, factors), left.factor()), right.factor());
    }
    return or_from_numbers(result, left, right, std::multiplies());
}

Dim operator/(const Dim& left, const Dim& right) {
    if (right == 0) {
        return {};
    }
    if (left.is_fixed() && right.is_fixed()) {
        return left.factor() == kLowest ? Dim() : left.factor() / right.factor();
    }
    ExpressionTable* const table = table_of(left, right);
    return table != nullptr ? or_from_numbers(quotient(*table, left, right), left, right, std::divides()) : Dim();
}

Dim operator%(const Dim& left, const Dim& right) {
    if (is_always_above(0, left, 0) && is_always_above(left, right, 1)) {
        return left;
    }
    return right == 0 ? Dim() : left - left / right * right;
}

Dim ceil_divide(const Dim& size, int64_t divisor) {
    if (size.is_fixed()) {
        return ceil_divide(size.factor(), divisor);
    }
    const Dim result = size.factor() % divisor == 0 ? size / divisor : (size + (divisor - 1)) / divisor;
    return result.is_unknown() && size.is_constant() ? ceil_divide(size.value(), divisor) : result;
}

Dim minimum(const Dim& left, const Dim& right) {
    if (is_always_above(left, right, 0)) {
        return left;
    }
    return is_always_above(right, left, 0) ? right : chosen(Kind::kMinimum, left, right);
}

Dim maximum(const Dim& left, const Dim& right) {
    if (is_always_above(right, left, 0)) {
        return left;
    }
    return is_always_above(left, right, 0) ? right : chosen(Kind::kMaximum, left, right);
}

bool operator<(const Dim& left, const Dim& right) {
    if (is_always_above(left, right, 1)) {
        return true;
    }
    ExpressionTable* const plan = plan_of(left, right);
    return plan != nullptr && !is_always_above(right, left, 0) && plan->decide_less(left, right);
}

bool operator<=(const Dim& left, const Dim& right) {
    return plan_of(left, right) != nullptr ? !(right < left) : is_always_above(left, right, 0);
}

bool differ(const Dim& left, const Dim& right) {
    return left.is_constant() && right.is_constant() && left != right;
}

bool is_zero_with(const Dim& size, const Dim& other) {
    if (size == 0 || other > 0) {
        return true;
    }
    if (other.is_fixed() || table_of(size, other) == nullptr) {
        return other < 0;
    }
    Dims factors = parts_of(size.expression(), Kind::kProduct);
    Dims others = parts_of(other.expression(), Kind::kProduct);
    cancel(factors, others);
    return std::ranges::all_of(others, [](const Dim& factor) { return factor > 0; });
}

Dim more_precise(const Dim& preferred, const Dim& other) {
    return preferred.is_unknown() || (other.is_fixed() && !preferred.is_fixed()) ? other : preferred;
}

std::string to_string(const Dim& dim) {
    const ExpressionTable* const plan = plan_of(dim, 0);
    return plan != nullptr ? std::to_string(value_of(dim, plan->values())) : formula(dim);
}

bool may_be_equal(const Dims& left, const Dims& right) {
    return std::ranges::equal(left, right, std::not_fn(differ));
}

Dim product(const Dims& dims) {
    // Most sizes are fixed, and planning takes many products.
    int64_t count = 1;
    const auto multiplies = [&](const Dim& dim) {
        return dim.is_fixed() && !__builtin_mul_overflow(count, dim.factor(), &count);
    };
    if (std::ranges::all_of(dims, multiplies)) {
        return count;
    }
    Dim result = 1;
    for (const Dim& dim : dims) {
        result = result * dim;
    }
    return result;
}

Dims to_dims(std::span<const int64_t> sizes) {
    Dims dims;
    dims.append(sizes);
    return dims;
}

bool are_constant(const Dims& dims) {
    return std::ranges::all_of(dims, &Dim::is_constant);
}

std::optional<Shape> to_shape(const Dims& dims) {
    if (!are_constant(dims)) {
        return std::nullopt;
    }
    Shape shape;
    for (const Dim& dim : dims) {
        shape.push_back(dim.value());
    }
    return shape;
}

Dims broadcast_dims(const Dims& left, const Dims& right) {
    Dims result = left.size() >= right.size() ? left : right;
    const Dims& shorter = left.size() >= right.size() ? right : left;
    for (size_t axis = 0; axis < shorter.size(); ++axis) {
        Dim& size = result[result.size() - shorter.size() + axis];
        const Dim& other = shorter[axis];
        if (other == 1 || (size != 1 && other == size)) {
            continue;
        }
        if (size != 1 && differ(size, other)) {
            fail(ErrorCode::kInvalidArgument, "shapes {} and {} do not broadcast", to_string(left), to_string(right));
        }
        if (size == 1 || other.is_constant()) {
            size = other;
        } else if (!size.is_constant()) {
            size = chosen(Kind::kBroadcast, size, other);  // Either may turn out to be 1.
        }
    }
    return result;
}

std::string to_string(const Dims& dims) {
    std::string text;
    for (const Dim& dim : dims) {
        text += (text.empty() ? "" : ", ") + to_string(dim);
    }
    return "[" + text + "]";
}

}  // namespace sardonyx
