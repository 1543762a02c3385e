// Einsum becomes views, sums and matrix products.

#include <algorithm>
#include <cctype>

#include "core/fail.h"
#include "graph/onnx/normalizer.h"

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

Term parse_term(const std::string& text, Edge* edge) {
    const bool has_ellipsis = text.find(kEllipsis) != std::string::npos;
    const size_t letters = text.size() - (has_ellipsis ? kEllipsis.size() : 0);
    if (has_ellipsis && !edge->facts.rank()) {
        fail(ErrorCode::kNotImplemented, "an ellipsis needs an input whose rank is known at load");
    }
    const size_t rank = edge->facts.rank().value_or(letters);
    require(has_ellipsis ? letters <= rank : letters == rank, "the term '{}' does not fit {} axes", text, rank);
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
            term.edge = builder.add("Diagonal", {term.edge},
                                    {{"first", static_cast<int64_t>(first)}, {"second", static_cast<int64_t>(second)}});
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
        result.edge = builder.add("ReduceSum", {term.edge, builder.integers(axes)}, {{"keepdims", 0}});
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

/// The last of `labels` that is not in `excluded`, or the placeholder.
char last_outside(std::string_view labels, std::string_view excluded, char placeholder) {
    const size_t position = labels.find_last_not_of(excluded);
    return position != std::string_view::npos ? labels[position] : placeholder;
}

/// One label is the depth of a matrix product, one of each side gives its rows and columns, and the rest broadcast.
Term multiply(Term left, Term right, const std::string& needed_later, Builder& builder) {
    constexpr char kNoDepth = '|';
    constexpr char kNoRow = '{';
    constexpr char kNoColumn = '}';
    left = sum_all_but(needed_later + right.labels, left, builder);
    right = sum_all_but(needed_later + left.labels, right, builder);
    const char depth = last_outside(left.labels, needed_later, kNoDepth);
    const char row = last_outside(left.labels, right.labels, kNoRow);
    const char column = last_outside(right.labels, left.labels, kNoColumn);

    std::string batch;
    for (const char label : left.labels + right.labels) {
        if (label != depth && label != row && label != column && !has(batch, label)) {
            batch.push_back(label);
        }
    }
    Edge* product = builder.add(
        "MatMul", {arranged(left, batch + row + depth, builder), arranged(right, batch + depth + column, builder)});
    return sum_all_but(needed_later, {product, batch + row + column}, builder);
}

}  // namespace

Outputs normalize_einsum(const SourceNode& node, Builder& builder) {
    std::string equation(node.attributes.text("equation"));
    std::erase(equation, ' ');
    std::optional<std::string> given_output;
    if (const size_t arrow = equation.find("->"); arrow != std::string::npos) {
        given_output = equation.substr(arrow + 2);
        equation.resize(arrow);
    }
    require(std::ranges::count(equation, ',') + 1 == std::ssize(node.inputs),
            "the equation needs {} terms, one an input", node.inputs.size());

    std::vector<Term> terms;
    std::string all_labels;
    for (size_t start = 0; terms.size() < node.inputs.size();) {
        const size_t end = std::min(equation.find(',', start), equation.size());
        const Term term = parse_term(equation.substr(start, end - start), node.input(terms.size()));
        all_labels += term.labels;
        terms.push_back(take_diagonals(term, builder));
        start = end + 1;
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
    return {arranged(sum_all_but(output, result, builder), output, builder)};
}

}  // namespace sardonyx
