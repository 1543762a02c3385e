#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/function_ref.h"
#include "graph/graph.h"

namespace sardonyx {

/// One way in which a pattern fits a graph.
class Match {
public:
    explicit Match(Node& root) : root_(root) {}

    [[nodiscard]] Node& root() const { return root_; }

    /// The edge that a name stands for. It is null if the name belongs to an alternative that was not taken.
    Edge* operator[](std::string_view name) const;

    /// The node that computes a named edge.
    [[nodiscard]] Node& node(std::string_view name) const { return *(*this)[name]->producer(); }

    /// The value of a named scalar, or `fallback` if its alternative was not taken.
    [[nodiscard]] double number(std::string_view name, double fallback = 0) const;

    /// Whether nothing outside the match reads a value that is computed inside it, apart from the root's. Those that
    /// `provided` names may be outputs of the graph.
    [[nodiscard]] bool is_self_contained(std::span<const std::string_view> provided = {}) const;

private:
    friend class Pattern;

    Node& root_;
    std::vector<std::pair<std::string_view, Edge*>> named_edges_;
    std::vector<const Node*> nodes_;
};

/// An expression to look for, such as `x * op("Sigmoid", {x})` where `x` is `any("x")`. A name that appears twice
/// stands for one edge. The operands of a commutative operator match in either order.
class Pattern {
public:
    enum class Kind : std::uint8_t { kAny, kConstant, kScalar, kOperator, kEither, kIgnored };

    /// The functions below this class make these.
    struct Term {
        Kind kind;
        std::string_view name;
        std::optional<double> value;
        std::string_view op;
        std::vector<Pattern> parts;
        bool admits_variants = false;
        bool admits_more_inputs = false;
    };

    explicit Pattern(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}

    /// The same pattern, giving a name to the edge that it matches.
    [[nodiscard]] Pattern as(std::string_view name) const;

    /// Whether a node of this operator could be the root of a match.
    [[nodiscard]] bool may_start_at(const Operator& op) const;

    /// Whether there could be a match in a graph that has only these operators.
    [[nodiscard]] bool may_occur_among(std::span<const Operator* const> operators) const;

    /// Offers `accept` each way in which this fits the output of the match's root. It stops at the first that is
    /// accepted, and leaves that in `match`.
    bool find(Match& match, FunctionRef<bool()> accept) const;

private:
    using Rest = FunctionRef<bool()>;

    bool fit(Edge* edge, const Node* reader, Match& match, Rest rest) const;
    bool fit_unnamed(Edge* edge, const Node* reader, Match& match, Rest rest) const;
    bool fit_node(const Node& node, Match& match, Rest rest) const;
    bool fit_operands(const Node& node, size_t index, bool swapped, Match& match, Rest rest) const;

    std::shared_ptr<const Term> term_;
};

Pattern any(std::string_view name);
Pattern constant(std::string_view name);

/// A constant with one element, which adds no axis to the result by broadcasting.
Pattern scalar(std::string_view name);

/// A scalar with this value, give or take the rounding of a float32 or of its own shorter type.
Pattern number(double value);

/// A standard node of the operator. With no operands listed, it matches whatever inputs the node has.
Pattern op(std::string_view name, std::vector<Pattern> operands = {});

/// Any node of the operator, even one that has quantised weights or an epilogue.
Pattern any_variant_of(std::string_view name);

/// A node whose inputs at these positions fit, whatever its others are and whether or not it has them.
Pattern op_reading(std::string_view name, const std::vector<std::pair<size_t, Pattern>>& inputs);

/// The alternatives are tried in order.
Pattern either(std::vector<Pattern> alternatives);

Pattern operator+(const Pattern& left, const Pattern& right);
Pattern operator-(const Pattern& left, const Pattern& right);
Pattern operator*(const Pattern& left, const Pattern& right);
Pattern operator/(const Pattern& left, const Pattern& right);

}  // namespace sardonyx
