#include "optimizer/pattern.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/tensor_elements.h"

namespace sardonyx {
namespace {

constexpr double kNumberTolerance = 2e-7;

bool adds_no_axis(const Edge& operand, const Node* reader) {
    const size_t rank = operand.facts.rank().value_or(0);
    const auto covers = [&](const Edge* other) {
        return other != nullptr && other != &operand && other->facts.rank().value_or(0) >= rank;
    };
    return rank == 0 || (reader != nullptr && std::ranges::any_of(reader->inputs(), covers));
}

bool stands_for(double value, double wanted, ElementType type) {
    if (is_float(type) && bit_width(type) == 16) {
        return value == to_doubles(scalar_tensor(type, wanted)).front();
    }
    return std::abs(value - wanted) <= kNumberTolerance * std::abs(wanted);
}

bool is_scalar(const Edge& edge, const Node* reader, std::optional<double> wanted) {
    const std::optional<double> value = edge.facts.single_number();
    return value && adds_no_axis(edge, reader) && (!wanted || stands_for(*value, *wanted, edge.facts.type));
}

}  // namespace

Edge* Match::operator[](std::string_view name) const {
    const auto named = std::ranges::find(named_edges_, name, &decltype(named_edges_)::value_type::first);
    return named != named_edges_.end() ? named->second : nullptr;
}

double Match::number(std::string_view name, double fallback) const {
    const Edge* edge = (*this)[name];
    return edge != nullptr ? edge->facts.single_number().value_or(fallback) : fallback;
}

bool Match::is_self_contained(std::span<const std::string_view> provided) const {
    const auto is_inside = [&](const Use& use) { return std::ranges::find(nodes_, use.node) != nodes_.end(); };
    const auto is_private = [&](const Edge* edge) {
        const auto names_it = [&](std::string_view name) { return (*this)[name] == edge; };
        return (!edge->is_graph_output() || std::ranges::any_of(provided, names_it)) &&
               std::ranges::all_of(edge->uses(), is_inside);
    };
    return std::ranges::all_of(
        nodes_, [&](const Node* node) { return node == &root_ || std::ranges::all_of(node->outputs(), is_private); });
}

Pattern Pattern::as(std::string_view name) const {
    return Pattern({.kind = Kind::kEither, .name = name, .parts = {*this}});
}

bool Pattern::may_start_at(const Operator& op) const {
    if (term_->kind == Kind::kEither) {
        return std::ranges::any_of(term_->parts, [&](const Pattern& part) { return part.may_start_at(op); });
    }
    return term_->kind != Kind::kOperator || term_->op == op.name;
}

bool Pattern::may_occur_among(std::span<const Operator* const> operators) const {
    const auto may_occur = [&](const Pattern& part) { return part.may_occur_among(operators); };
    if (term_->kind == Kind::kEither) {
        return std::ranges::any_of(term_->parts, may_occur);
    }
    return term_->kind != Kind::kOperator ||
           (std::ranges::find(operators, term_->op, &Operator::name) != operators.end() &&
            std::ranges::all_of(term_->parts, may_occur));
}

bool Pattern::find(Match& match, FunctionRef<bool()> accept) const {
    return fit(match.root().output(), nullptr, match, accept);
}

// Each step calls `rest` to fit the remainder of the pattern, and undoes its own choice if that fails.

bool Pattern::fit(Edge* edge, const Node* reader, Match& match, Rest rest) const {
    if (edge == nullptr) {
        return term_->kind == Kind::kIgnored && rest();
    }
    if (term_->name.empty()) {
        return fit_unnamed(edge, reader, match, rest);
    }
    if (const Edge* bound = match[term_->name]) {
        return bound == edge && rest();
    }
    match.named_edges_.emplace_back(term_->name, edge);
    if (fit_unnamed(edge, reader, match, rest)) {
        return true;
    }
    match.named_edges_.pop_back();
    return false;
}

bool Pattern::fit_unnamed(Edge* edge, const Node* reader, Match& match, Rest rest) const {
    switch (term_->kind) {
        case Kind::kAny:
        case Kind::kIgnored:
            return rest();
        case Kind::kConstant:
            return edge->is_constant() && rest();
        case Kind::kScalar:
            return is_scalar(*edge, reader, term_->value) && rest();
        case Kind::kOperator:
            return edge->producer() != nullptr && edge->producer()->is(term_->op) &&
                   fit_node(*edge->producer(), match, rest);
        case Kind::kEither:
            return std::ranges::any_of(term_->parts,
                                       [&](const Pattern& part) { return part.fit(edge, reader, match, rest); });
    }
    return false;
}

bool Pattern::fit_node(const Node& node, Match& match, Rest rest) const {
    const bool counts_inputs = !term_->parts.empty() && !term_->admits_more_inputs;
    if (node.provider || (counts_inputs && term_->parts.size() != node.inputs().size())) {
        return false;
    }
    if (!term_->admits_variants && !node.is_standard()) {
        return false;
    }
    match.nodes_.push_back(&node);
    if (fit_operands(node, 0, false, match, rest) ||
        (node.op().commutative && fit_operands(node, 0, true, match, rest))) {
        return true;
    }
    match.nodes_.pop_back();
    return false;
}

bool Pattern::fit_operands(const Node& node, size_t index, bool swapped, Match& match, Rest rest) const {
    if (index == term_->parts.size()) {
        return rest();
    }
    Edge* operand = node.input(swapped ? 1 - index : index);
    return term_->parts[index].fit(operand, &node, match,
                                   [&] { return fit_operands(node, index + 1, swapped, match, rest); });
}

Pattern any(std::string_view name) {
    return Pattern({.kind = Pattern::Kind::kAny, .name = name});
}

Pattern constant(std::string_view name) {
    return Pattern({.kind = Pattern::Kind::kConstant, .name = name});
}

Pattern scalar(std::string_view name) {
    return Pattern({.kind = Pattern::Kind::kScalar, .name = name});
}

Pattern number(double value) {
    return Pattern({.kind = Pattern::Kind::kScalar, .value = value});
}

Pattern op(std::string_view name, std::vector<Pattern> operands) {
    return Pattern({.kind = Pattern::Kind::kOperator, .op = name, .parts = std::move(operands)});
}

Pattern any_variant_of(std::string_view name) {
    return Pattern({.kind = Pattern::Kind::kOperator, .op = name, .admits_variants = true});
}

Pattern op_reading(std::string_view name, const std::vector<std::pair<size_t, Pattern>>& inputs) {
    std::vector<Pattern> parts;
    for (const auto& [index, input] : inputs) {
        parts.resize(std::max(parts.size(), index + 1), Pattern({.kind = Pattern::Kind::kIgnored}));
        parts[index] = input;
    }
    return Pattern({.kind = Pattern::Kind::kOperator, .op = name, .parts = parts, .admits_more_inputs = true});
}

Pattern either(std::vector<Pattern> alternatives) {
    return Pattern({.kind = Pattern::Kind::kEither, .parts = std::move(alternatives)});
}

Pattern operator+(const Pattern& left, const Pattern& right) {
    return op("Add", {left, right});
}

Pattern operator-(const Pattern& left, const Pattern& right) {
    return op("Sub", {left, right});
}

Pattern operator*(const Pattern& left, const Pattern& right) {
    return op("Mul", {left, right});
}

Pattern operator/(const Pattern& left, const Pattern& right) {
    return op("Div", {left, right});
}

}  // namespace sardonyx
