#include "graph/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/rounding.h"

namespace sardonyx {
namespace {

using Kind = Expression::Kind;
using Relation = Guard::Relation;
using Number = std::optional<int64_t>;

/// Nothing if the result is undefined or overflows.
Number apply(Kind kind, int64_t left, int64_t right) {
    int64_t result = 0;
    switch (kind) {
        case Kind::kSum:
            return __builtin_add_overflow(left, right, &result) ? Number() : result;
        case Kind::kProduct:
            return __builtin_mul_overflow(left, right, &result) ? Number() : result;
        case Kind::kQuotient:
            return right == 0 || left == std::numeric_limits<int64_t>::min() ? Number() : left / right;
        case Kind::kMinimum:
            return std::min(left, right);
        case Kind::kMaximum:
            return std::max(left, right);
        default:
            return left == 1 ? right : left;
    }
}

/// Applies an operation to what `number_of` makes of each operand.
template <typename NumberOf>
Number fold(Kind kind, const Dims& operands, const NumberOf& number_of) {
    Number result = number_of(operands[0]);
    for (size_t index = 1; result && index < operands.size(); ++index) {
        const Number next = number_of(operands[index]);
        result = next ? apply(kind, *result, *next) : Number();
    }
    return result;
}

Number compute(const Expression& expression, std::span<const int64_t> values) {
    return fold(expression.kind, expression.operands, [&](const Dim& dim) {
        return dim.is_fixed() ? dim.factor() : apply(Kind::kProduct, dim.factor(), values[dim.expression()->id]);
    });
}

Number lower_bound(Kind kind, const Dims& operands) {
    const bool has_no_negative = fold(Kind::kMinimum, operands, least_of) >= 0;
    switch (kind) {
        case Kind::kProduct:
            return has_no_negative ? fold(kind, operands, least_of).value_or(0) : Number();
        case Kind::kQuotient:
            return has_no_negative ? (operands[1].is_fixed() ? fold(kind, operands, least_of) : 0) : Number();
        case Kind::kMaximum:
            return least_of(std::ranges::max(operands, {}, least_of));
        case Kind::kBroadcast:
            return fold(Kind::kMinimum, operands, least_of);
        default:
            return fold(kind, operands, least_of);
    }
}

bool holds(Relation relation, int64_t left, int64_t right) {
    const bool is_about_order = relation == Relation::kLess || relation == Relation::kAtLeast;
    const bool answer = is_about_order ? left < right : left == right;
    return answer == (relation == Relation::kEqual || relation == Relation::kLess);
}

std::string formula(const Dim& dim, int depth);

std::string formula(const Expression& expression, int depth) {
    // Expressions share their operands, so spelling all of one out could take exponential space.
    constexpr int kDeepest = 4;
    if (expression.kind == Kind::kSymbol) {
        return fmt::format("s{}", expression.operands[0].factor());
    }
    if (depth == kDeepest) {
        return fmt::format("e{}", expression.id);
    }
    constexpr std::array<std::string_view, 7> kOpenings{"", "(", "", "(", "min(", "max(", "broadcast("};
    constexpr std::array<std::string_view, 7> kSeparators{"", "+", "*", "/", ",", ",", ","};
    const auto kind = static_cast<size_t>(expression.kind);
    std::string text;
    for (const Dim& operand : expression.operands) {
        const bool is_subtracted = expression.kind == Kind::kSum && operand.factor() < 0;
        const bool is_divisor = expression.kind == Kind::kQuotient && !text.empty() && !operand.is_fixed();
        text += text.empty() || is_subtracted ? "" : kSeparators.at(kind);
        text += is_divisor ? "(" + formula(operand, depth + 1) + ")" : formula(operand, depth + 1);
    }
    return fmt::format("{}{}{}", kOpenings.at(kind), text, kOpenings.at(kind).empty() ? "" : ")");
}

std::string formula(const Dim& dim, int depth) {
    if (dim.is_fixed()) {
        return std::to_string(dim.factor());
    }
    const std::string text = formula(*dim.expression(), depth);
    if (dim.factor() == 1 && depth == 0 && text.starts_with('(') && dim.expression()->kind != Kind::kProduct) {
        return text.substr(1, text.size() - 2);
    }
    if (dim.factor() == 1 || dim.factor() == -1) {
        return dim.factor() == 1 ? text : "-" + text;
    }
    return fmt::format("{}*{}", dim.factor(), text);
}

}  // namespace

bool precedes(const Dim& left, const Dim& right) {
    const auto key = [](const Dim& dim) {
        return std::pair(dim.is_fixed() ? std::numeric_limits<size_t>::max() : dim.expression()->id, dim.factor());
    };
    return key(left) < key(right);
}

std::optional<int64_t> least_of(const Dim& dim) {
    if (dim.is_fixed()) {
        return dim.factor();
    }
    const Number least = dim.expression()->least;
    return least && dim.factor() > 0 ? apply(Kind::kProduct, dim.factor(), *least) : Number();
}

std::string formula(const Dim& dim) {
    return dim.is_unknown() ? "?" : formula(dim, 0);
}

bool ExpressionTable::Order::operator()(const Expression& left, const Expression& right) const {
    return left.kind != right.kind ? left.kind < right.kind
                                   : std::ranges::lexicographical_compare(left.operands, right.operands, precedes);
}

bool ExpressionTable::Order::operator()(const Guard& left, const Guard& right) const {
    return left.relation != right.relation
               ? left.relation < right.relation
               : std::ranges::lexicographical_compare(std::array{left.left, left.right},
                                                      std::array{right.left, right.right}, precedes);
}

Dim ExpressionTable::new_symbol() {
    return add_symbol(0);
}

Dim ExpressionTable::symbol_for(int64_t value) {
    if (value < kLeastPlannedSymbol) {
        return value;
    }
    Dim& symbol = symbols_by_value_[value];
    if (symbol.is_unknown()) {
        values_.push_back(value);
        symbol = add_symbol(kLeastPlannedSymbol);
    }
    return symbol;
}

Dim ExpressionTable::add_symbol(int64_t least) {
    const int64_t number = ++symbol_count_;
    const SymbolSet bit = SymbolSet{1} << std::min<int64_t>(number, std::numeric_limits<SymbolSet>::digits - 1);
    return add({.operands = {number}, .least = least, .symbols = bit});
}

Dim ExpressionTable::intern(Expression::Kind kind, const Dims& operands) {
    Expression expression{kind, operands};
    const std::lock_guard lock(mutex_);
    if (const auto known = expressions_.find(expression); known != expressions_.end()) {
        return {1, &*known};
    }
    if (is_for_plan()) {
        const Number value = compute(expression, values_);
        if (!value) {
            return {};
        }
        values_.push_back(*value);
    }
    expression.least = lower_bound(kind, operands);
    for (const Dim& operand : operands) {
        expression.symbols |= symbols_of(operand);
    }
    return add(expression);
}

Dim ExpressionTable::add(Expression expression) {
    expression.table = this;
    expression.id = in_order_.size();
    in_order_.push_back(&*expressions_.insert(expression).first);
    return {1, in_order_.back()};
}

bool ExpressionTable::decide_equal(const Dim& left, const Dim& right) {
    const bool answer = value_of(left, values_) == value_of(right, values_);
    const auto [first, second] = std::minmax(left, right, precedes);
    if (answer && second.is_fixed()) {
        first.expression()->allow_only(values_[first.expression()->id], values_[first.expression()->id]);
    } else if (!second.is_fixed() || !(least_of(first) > second.factor())) {
        guards_.insert({answer ? Relation::kEqual : Relation::kUnequal, first, second});
    }
    return answer;
}

bool ExpressionTable::decide_less(const Dim& left, const Dim& right) {
    const bool answer = value_of(left, values_) < value_of(right, values_);
    const auto [size, limit] = std::minmax(left, right, precedes);
    if (!limit.is_fixed() || size.factor() < 0 || limit.factor() < 0) {
        guards_.insert({answer ? Relation::kLess : Relation::kAtLeast, left, right});
        return answer;
    }
    // Either question cuts the values of the expression in two.
    const int64_t last_of_lower =
        left.is_fixed() ? limit.factor() / size.factor() : ceil_divide(limit.factor(), size.factor()) - 1;
    if (values_[size.expression()->id] <= last_of_lower) {
        size.expression()->allow_only(std::numeric_limits<int64_t>::min(), last_of_lower);
    } else {
        size.expression()->allow_only(last_of_lower + 1, std::numeric_limits<int64_t>::max());
    }
    return answer;
}

bool ExpressionTable::evaluate(std::span<int64_t> values) const {
    for (const Expression* expression : in_order_) {
        const Number value = expression->kind == Kind::kSymbol ? values[expression->id] : compute(*expression, values);
        // The bounds answered some questions without a guard, and they all rest on those of the symbols.
        if (!value || value < expression->least || value < expression->lowest_allowed ||
            value > expression->highest_allowed) {
            return false;
        }
        values[expression->id] = *value;
    }
    return std::ranges::all_of(guards_, [&](const Guard& guard) {
        return holds(guard.relation, value_of(guard.left, values), value_of(guard.right, values));
    });
}

SymbolSet ExpressionTable::differences(std::span<const int64_t> left, std::span<const int64_t> right) const {
    SymbolSet changed = 0;
    for (const Expression* expression : in_order_) {
        if (expression->kind == Kind::kSymbol && left[expression->id] != right[expression->id]) {
            changed |= expression->symbols;
        }
    }
    return changed;
}

std::vector<std::string> ExpressionTable::describe_guards() const {
    constexpr std::array<std::string_view, 4> kSigns{"==", "!=", "<", ">="};
    std::vector<std::string> described;
    for (const Expression* expression : in_order_) {
        constexpr int64_t kLargestShown = 1 << 24;
        const std::string name = formula(Dim(1, expression));
        const bool is_pinned = expression->lowest_allowed == expression->highest_allowed;
        if (!is_pinned && expression->lowest_allowed > -kLargestShown) {
            described.push_back(fmt::format("{} >= {}", name, expression->lowest_allowed));
        }
        if (is_pinned || expression->highest_allowed < kLargestShown) {
            described.push_back(fmt::format("{} {} {}", name, is_pinned ? "==" : "<=", expression->highest_allowed));
        }
    }
    for (const auto& [relation, left, right] : guards_) {
        const std::string_view sign = kSigns.at(static_cast<size_t>(relation));
        described.push_back(fmt::format("{} {} {}", formula(left), sign, formula(right)));
    }
    return described;
}

}  // namespace sardonyx
