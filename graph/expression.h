#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/threading/fork_safe_mutex.h"
#include "graph/dim.h"

namespace sardonyx {

class ExpressionTable;

/// One bit for each symbol. Bit 0 stands for none of them, and the later symbols share the last bit.
using SymbolSet = std::uint64_t;

/// Its table holds it once, so two sizes with equal expressions have the same pointer.
struct Expression {
    enum class Kind : std::uint8_t { kSymbol, kSum, kProduct, kQuotient, kMinimum, kMaximum, kBroadcast };

    Kind kind = Kind::kSymbol;
    Dims operands;  ///< A symbol has its number here.

    ExpressionTable* table = nullptr;
    size_t id = 0;  ///< Its position in the table, after all of its operands.
    std::optional<int64_t> least;
    SymbolSet symbols = 0;

    // In a plan, most guards compare it with a number. They only narrow this range.
    mutable int64_t lowest_allowed = std::numeric_limits<int64_t>::min();
    mutable int64_t highest_allowed = std::numeric_limits<int64_t>::max();

    void allow_only(int64_t lowest, int64_t highest) const {
        lowest_allowed = std::max(lowest_allowed, lowest);
        highest_allowed = std::min(highest_allowed, highest);
    }
};

/// A question about sizes, and the answer that a plan depends on.
struct Guard {
    enum class Relation : std::uint8_t { kEqual, kUnequal, kLess, kAtLeast };

    Relation relation;
    Dim left;
    Dim right;
};

/// The expressions of one graph, or of one plan. A plan's table is also a flat integer program: given values for its
/// symbols, it computes every expression in turn and checks the guards.
class ExpressionTable {
public:
    /// A plan's sizes 0 and 1 are fixed, because so much depends on them. That leaves few guards for the rest.
    static constexpr int64_t kLeastPlannedSymbol = 2;

    /// For a graph: a size of which nothing more is known.
    Dim new_symbol();

    /// For a plan: a size that has this value in the run at hand. Equal values share a symbol, so the dozens of caches
    /// of a decoder have one between them.
    Dim symbol_for(int64_t value);

    /// The operands must be in normal form. The result is unknown if it overflows in the run at hand.
    Dim intern(Expression::Kind kind, const Dims& operands);

    [[nodiscard]] bool is_for_plan() const { return !values_.empty(); }

    /// The value of each expression in the run that the plan was made for.
    [[nodiscard]] const std::vector<int64_t>& values() const { return values_; }

    /// Answer for that run, and record the answer as a guard.
    bool decide_equal(const Dim& left, const Dim& right);
    bool decide_less(const Dim& left, const Dim& right);

    /// Completes `values`, which has those of the symbols. False if something overflows or a guard does not hold.
    [[nodiscard]] bool evaluate(std::span<int64_t> values) const;

    /// The symbols that differ between two sets of values.
    [[nodiscard]] SymbolSet differences(std::span<const int64_t> left, std::span<const int64_t> right) const;

    /// Each is written as `s1 <= 512`. Those that only rule out an overflow are left out.
    [[nodiscard]] std::vector<std::string> describe_guards() const;

private:
    struct Order {
        bool operator()(const Expression& left, const Expression& right) const;
        bool operator()(const Guard& left, const Guard& right) const;
    };

    Dim add_symbol(int64_t least);
    Dim add(Expression expression);

    ForkSafeMutex mutex_;  // A kernel may be bound during a run, and compute with its node's sizes.
    std::set<Expression, Order> expressions_;
    std::vector<const Expression*> in_order_;
    int64_t symbol_count_ = 0;

    std::vector<int64_t> values_;
    std::unordered_map<int64_t, Dim> symbols_by_value_;
    std::set<Guard, Order> guards_;
};

/// The order of operands in a normal form: by age, with a plain number last.
bool precedes(const Dim& left, const Dim& right);

/// A lower bound for a size that is not unknown.
std::optional<int64_t> least_of(const Dim& dim);

inline SymbolSet symbols_of(const Dim& dim) {
    return dim.is_fixed() ? 0 : dim.expression()->symbols;
}

/// `values` must be ones that the size's table has accepted.
inline int64_t value_of(const Dim& dim, std::span<const int64_t> values) {
    return dim.is_fixed() ? dim.factor() : dim.factor() * values[dim.expression()->id];
}

/// Written in symbols, even in a plan.
std::string formula(const Dim& dim);

}  // namespace sardonyx
