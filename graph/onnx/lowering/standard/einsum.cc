// Einsum becomes views, sums and matrix products.

#include <algorithm>
#include <cctype>
#include <map>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/tensor/shapes.h"
#include "graph/ops/tensor/slicing.h"

namespace sardonyx {
namespace {

constexpr std::string_view kEllipsis = "...";

/// A tensor with a label for each axis. The axes of an ellipsis get characters below the letters, counted from its end.
struct Term {
    Edge* edge;
    std::string labels;
};

bool has(std::string_view labels, char label) {
    return labels.find(label) != std::string_view::npos;
}

std::string ellipsis_labels(size_t count) {
    std::string labels;
    for (; count > 0; --count) {
        labels.push_back(static_cast<char>('A' - count));
    }
    return labels;
}

std::string expand_ellipsis(std::string text, size_t axes) {
    const size_t position = text.find(kEllipsis);
    const std::string letters = position == std::string::npos ? text : text.erase(position, kEllipsis.size());
    const auto is_letter = [](unsigned char label) { return label < 128 && std::isalpha(label) != 0; };
    require(std::ranges::all_of(letters, is_letter), "the equation's term '{}' must be made of letters", letters);
    return position == std::string::npos ? text : text.insert(position, ellipsis_labels(axes));
}

bool has_ellipsis(std::string_view text) {
    return text.find(kEllipsis) != std::string_view::npos;
}

/// `flattened` tells that an ellipsis stands for one axis, whether or not the rank is known.
Term parse_term(const std::string& text, Edge* edge, bool flattened) {
    const size_t letters = text.size() - (has_ellipsis(text) ? kEllipsis.size() : 0);
    const size_t rank = edge->facts.rank().value_or(letters + (flattened && has_ellipsis(text) ? 1 : 0));
    require(has_ellipsis(text) ? letters <= rank : letters == rank, "the term '{}' does not fit {} axes", text, rank);
    return {edge, expand_ellipsis(text, rank - letters)};
}

/// Without an arrow, the output has the ellipsis and then the letters that appear once, in alphabetical order.
std::string output_labels(const std::optional<std::string>& given, std::string all_labels) {
    std::ranges::sort(all_labels);
    std::string ellipsis;
    std::string lone_letters;
    for (const char label : all_labels) {
        if (label < 'A' && !has(ellipsis, label)) {
            ellipsis.push_back(label);
        } else if (label >= 'A' && std::ranges::count(all_labels, label) == 1) {
            lone_letters.push_back(label);
        }
    }
    std::string labels = given ? expand_ellipsis(*given, ellipsis.size()) : ellipsis + lone_letters;
    for (const char label : labels) {
        require(has(all_labels, label) && std::ranges::count(labels, label) == 1,
                "the output's label '{}' must appear once there, and in an input", label);
    }
    return labels;
}

Term take_diagonals(Term term, Builder& builder) {
    for (size_t second = term.labels.size(); second-- > 0;) {
        const size_t first = term.labels.find(term.labels[second]);
        if (first != second) {
            term.edge = builder.add("Diagonal", {term.edge}, DiagonalParameters{first, second});
            term.labels.erase(second, 1);
        }
    }
    return term;
}

Term sum_all_but(std::string_view kept, const Term& term, Builder& builder) {
    Term result{term.edge, ""};
    Integers axes;
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
        if (has(kept, term.labels[axis])) {
            result.labels.push_back(term.labels[axis]);
        } else {
            axes.push_back(static_cast<int64_t>(axis));
        }
    }
    if (!axes.empty()) {
        result.edge =
            builder.add("ReduceSum", {term.edge, builder.integers(axes)}, ReduceParameters{.keeps_axes = false});
    }
    return result;
}

/// Views a term with its axes in the given order, and an axis of one for each label that it lacks.
Edge* arranged(const Term& term, std::string_view order, Builder& builder) {
    Integers permutation;
    Integers added_axes;
    for (size_t axis = 0; axis < order.size(); ++axis) {
        if (has(term.labels, order[axis])) {
            permutation.push_back(static_cast<int64_t>(term.labels.find(order[axis])));
        } else {
            added_axes.push_back(static_cast<int64_t>(axis));
        }
    }
    Edge* transposed = builder.transpose(term.edge, permutation);
    return added_axes.empty() ? transposed : builder.add("Unsqueeze", {transposed, builder.integers(added_axes)});
}

/// Those of `labels` that are, or are not, among `others`.
std::string filtered(std::string labels, std::string_view others, bool among) {
    std::erase_if(labels, [&](char label) { return has(others, label) != among; });
    return labels;
}

/// The sizes of some neighbouring axes, as a vector.
Edge* sizes_of(Edge* edge, size_t first, size_t count, Builder& builder) {
    return builder.add(
        "Shape", {edge},
        ShapeParameters{.start = static_cast<int64_t>(first), .end = static_cast<int64_t>(first + count)});
}

Edge* joined(std::vector<Edge*> vectors, Builder& builder) {
    return builder.add("Concat", std::move(vectors), AlongAxis(0));
}

/// Makes one axis of `count` neighbours.
Edge* merged(Edge* edge, size_t first, size_t count, Builder& builder) {
    if (count == 1) {
        return edge;
    }
    Edge* size = sizes_of(edge, first, 1, builder);
    for (size_t axis = first + 1; axis < first + count; ++axis) {
        size = builder.add("Mul", {size, sizes_of(edge, axis, 1, builder)});
    }
    return builder.reshape(
        edge,
        joined({sizes_of(edge, 0, first, builder), size, sizes_of(edge, first + count, kMaxRank, builder)}, builder));
}

/// A matrix product does not broadcast its depth, so a summed axis that may have size one is expanded to the other's.
Term expanded_to_match(Term term, const Term& other, std::string_view summed, Builder& builder) {
    for (const char label : summed) {
        const size_t axis = term.labels.find(label);
        const size_t other_axis = other.labels.find(label);
        const Dim size = term.edge->facts.dim(static_cast<int64_t>(axis));
        if (!differ(size, 1) && size != other.edge->facts.dim(static_cast<int64_t>(other_axis))) {
            Edge* later_axes = builder.integers(Integers(term.labels.size() - axis - 1, 1));
            Edge* sizes = joined({sizes_of(other.edge, other_axis, 1, builder), later_axes}, builder);
            term.edge = builder.add("Expand", {term.edge, sizes});
        }
    }
    return term;
}

/// The summed labels are the depth of a matrix product, and those of one side alone give its rows or its columns.
Term multiply(Term left, Term right, const std::string& needed_later, Builder& builder) {
    left = sum_all_but(needed_later + right.labels, left, builder);
    right = sum_all_but(needed_later + left.labels, right, builder);
    const std::string depth = filtered(left.labels, needed_later, false);
    const std::string batch = filtered(filtered(left.labels, right.labels, true), depth, false);
    std::string rows = filtered(left.labels, right.labels, false);
    std::string columns = filtered(right.labels, left.labels, false);
    const bool shares_rows = depth.size() == 1 && left.labels.ends_with(depth) && right.labels.ends_with(depth);
    if (shares_rows && (rows.empty() || columns.empty()) && left.edge->facts.type == ElementType::kFloat32) {
        // With a vector on one side, packing for a matrix product would cost more than it saves.
        const std::string kept = batch + rows + columns;
        Edge* first = arranged(expanded_to_match(left, right, depth, builder), kept + depth, builder);
        Edge* second = arranged(expanded_to_match(right, left, depth, builder), kept + depth, builder);
        return {builder.add("InnerProducts", {first, second}), kept};
    }
    if (depth.empty() || (rows.empty() && columns.empty())) {
        const std::string all = left.labels + columns;
        Edge* product = builder.add("Mul", {arranged(left, all, builder), arranged(right, all, builder)});
        return sum_all_but(needed_later, {product, all}, builder);
    }

    // A side without labels of its own gets an axis of one, under a label that is no letter.
    rows = rows.empty() ? "{" : rows;
    columns = columns.empty() ? "}" : columns;
    const std::string stack = batch + rows.substr(0, rows.size() - 1);
    Edge* first = arranged(expanded_to_match(left, right, depth, builder), batch + rows + depth, builder);
    Edge* second = arranged(expanded_to_match(right, left, depth, builder), stack + depth + columns, builder);
    Edge* matrices =
        merged(merged(second, stack.size(), depth.size(), builder), stack.size() + 1, columns.size(), builder);
    Edge* product = builder.add("MatMul", {merged(first, stack.size() + 1, depth.size(), builder), matrices});
    if (columns.size() > 1) {
        Edge* column_sizes = sizes_of(second, stack.size() + depth.size(), columns.size(), builder);
        product =
            builder.reshape(product, joined({sizes_of(product, 0, stack.size() + 1, builder), column_sizes}, builder));
    }
    return sum_all_but(needed_later, {product, batch + rows + columns}, builder);
}

/// The sizes of an operand's axes before, within and after its ellipsis, as vectors.
struct SizesAroundEllipsis {
    Edge* before;
    Edge* within;
    Edge* after;
};

SizesAroundEllipsis sizes_around_ellipsis(std::string_view text, Edge* edge, Builder& builder) {
    const size_t before = text.find(kEllipsis);
    const auto after = static_cast<int64_t>(text.size() - before - kEllipsis.size());
    const int64_t end = after > 0 ? -after : static_cast<int64_t>(kMaxRank);
    return {sizes_of(edge, 0, before, builder),
            builder.add("Shape", {edge}, ShapeParameters{.start = static_cast<int64_t>(before), .end = end}),
            builder.add("Shape", {edge}, ShapeParameters{.start = end})};
}

Edge* broadcast_sizes(Edge* first, Edge* second, Builder& builder) {
    Edge* view = builder.add("Expand", {builder.scalar(0, first), first});
    return builder.add("Shape", {builder.add("Expand", {view, second})});
}

/// Where only a run can tell how many axes an ellipsis covers, they are broadcast among the operands and merged into
/// one. Returns their common sizes, or null if the ranks are known.
Edge* flatten_unknown_ellipses(const std::vector<std::string>& texts, std::vector<Edge*>& operands, Builder& builder) {
    bool is_needed = false;
    for (size_t index = 0; index < texts.size(); ++index) {
        is_needed |= has_ellipsis(texts[index]) && !operands[index]->facts.rank();
    }
    if (!is_needed) {
        return nullptr;
    }
    std::map<size_t, SizesAroundEllipsis> sizes;
    Edge* common = builder.integers({});
    for (size_t index = 0; index < texts.size(); ++index) {
        if (has_ellipsis(texts[index])) {
            sizes[index] = sizes_around_ellipsis(texts[index], operands[index], builder);
            common = broadcast_sizes(common, sizes[index].within, builder);
        }
    }
    Edge* ones = builder.add("Expand", {builder.integers({1}), builder.add("Shape", {common})});
    for (const auto& [index, own] : sizes) {
        const auto around = [&](Edge* middle) { return joined({own.before, middle, own.after}, builder); };
        Edge* aligned = builder.reshape(operands[index], around(broadcast_sizes(own.within, ones, builder)));
        operands[index] = builder.reshape(builder.add("Expand", {aligned, around(common)}),
                                          around(builder.add("ReduceProd", {common})));
    }
    return common;
}

/// Splits the one axis of a flattened ellipsis again, if the result has it.
Edge* with_ellipsis_restored(Edge* result, std::string_view labels, Edge* sizes, Builder& builder) {
    const size_t axis = labels.find(ellipsis_labels(1));
    if (sizes == nullptr || axis == std::string_view::npos) {
        return result;
    }
    return builder.reshape(
        result,
        joined({sizes_of(result, 0, axis, builder), sizes, sizes_of(result, axis + 1, kMaxRank, builder)}, builder));
}

}  // namespace

Outputs lower_einsum(const SourceNode& node, Builder& builder) {
    std::string equation(node.attributes.text("equation"));
    std::erase(equation, ' ');
    std::optional<std::string> given_output;
    if (const size_t arrow = equation.find("->"); arrow != std::string::npos) {
        given_output = equation.substr(arrow + 2);
        equation.resize(arrow);
    }
    require(std::ranges::count(equation, ',') + 1 == std::ssize(node.inputs),
            "the equation needs {} terms, one an input", node.inputs.size());

    std::vector<std::string> texts;
    std::vector<Edge*> operands;
    for (size_t start = 0; texts.size() < node.inputs.size(); start += texts.back().size() + 1) {
        operands.push_back(node.input(texts.size()));
        texts.push_back(equation.substr(start, equation.find(',', start) - start));
    }
    Edge* flattened_sizes = flatten_unknown_ellipses(texts, operands, builder);

    std::vector<Term> terms;
    std::string all_labels;
    for (size_t index = 0; index < texts.size(); ++index) {
        const Term term = parse_term(texts[index], operands[index], flattened_sizes != nullptr);
        all_labels += term.labels;
        terms.push_back(take_diagonals(term, builder));
    }
    const std::string output = output_labels(given_output, all_labels);

    Term result = terms.front();
    for (size_t index = 1; index < terms.size(); ++index) {
        std::string needed_later = output;
        for (size_t later = index + 1; later < terms.size(); ++later) {
            needed_later += terms[later].labels;
        }
        result = multiply(result, terms[index], needed_later, builder);
    }
    Edge* ordered = arranged(sum_all_but(output, result, builder), output, builder);
    return {with_ellipsis_restored(ordered, output, flattened_sizes, builder)};
}

}  // namespace sardonyx
