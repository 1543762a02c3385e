// Follows each row of a batch through the graph. However a value has been reshaped, its elements belong to the rows in
// turn, in runs of one length:
//
//     [rows, tokens, width]           0 0 0 0 1 1 1 1 2 2 2 2      a run of tokens * width
//     [tokens, rows, width]           0 0 1 1 2 2 0 0 1 1 2 2      a run of width
//
// So that length is all that there is to know of a value. A node that has no rule here counts as mixing.

#include "serving/row_independence.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/attention.h"
#include "optimizer/passes/independent_axes.h"
#include "runtime/placement/evaluation.h"

namespace sardonyx::serving {
namespace {

constexpr auto kReshapers = std::to_array<std::string_view>({"Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"});

/// Each position along the first axis comes from that position of the first input, with any other inputs as weights.
constexpr auto kLayers = std::to_array<std::string_view>(
    {"AveragePool", "Conv", "ConvTranspose", "CouplePairs", "GlobalAveragePool", "GlobalMaxPool", "GroupNormalization",
     "InnerProducts", "LRN", "MaxPool", "SquaredDistances", "SumPool", "TreeScores", "VoteInPairs"});

/// Each element is looked up by itself.
constexpr auto kLookUps = std::to_array<std::string_view>({"FindNumbers", "FindStrings"});

/// They pick, repeat or combine elements of their data in a way that no value decides. So marks show where rows go.
constexpr auto kRouters = std::to_array<std::string_view>({"Concat", "CumSum", "Expand", "Gather", "GatherElements",
                                                           "GatherND", "Pad", "ReduceMax", "ReduceMean", "ReduceMin",
                                                           "ReduceSum", "Resize", "Slice", "Tile", "Trilu"});

bool is_one_of(const Node& node, std::span<const std::string_view> names) {
    return std::ranges::count(names, node.op().name) > 0;
}

Shape shape_of(const Edge& edge) {
    return to_shape(edge.facts.shape.value()).value();
}

std::int64_t stride_of(const Shape& shape, size_t axis) {
    return element_count(shape.slice(axis + 1, shape.size()));
}

class RowTracer {
public:
    RowTracer(const Graph& graph, std::int64_t rows, const Provider& provider, ThreadPool& pool)
        : rows_(rows), provider_(provider), pool_(pool), runs_(graph.edge_count()) {}

    void add_input(const Edge& input) { runs_[input.id()] = stride_of(shape_of(input), 0); }

    [[nodiscard]] bool has_rows_first(const Edge& edge) const {
        return has_rows(&edge) && edge.facts.dim(0) == rows_ && runs_[edge.id()] == stride_of(shape_of(edge), 0);
    }

    /// False if the node may mix rows.
    bool trace(const Node& node) {
        if (node.op().random) {
            return false;
        }
        if (node.op().reads_only_shape ||
            std::ranges::none_of(node.inputs(), [&](const Edge* edge) { return has_rows(edge); })) {
            return true;
        }
        const auto has_sizes = [](const Edge* edge) {
            return edge == nullptr || (edge->facts.shape && are_constant(*edge->facts.shape));
        };
        if (!std::ranges::all_of(node.inputs(), has_sizes) || !std::ranges::all_of(node.outputs(), has_sizes)) {
            return false;
        }
        return follow_axis(node) || follow_elements(node) || (is_one_of(node, kRouters) && follow_marks(node));
    }

private:
    [[nodiscard]] bool has_rows(const Edge* edge) const { return edge != nullptr && runs_[edge->id()] > 0; }

    [[nodiscard]] bool has_rows_only_in(const Node& node, size_t input) const {
        return has_rows(node.input(input)) &&
               std::ranges::count_if(node.inputs(), [&](const Edge* edge) { return has_rows(edge); }) == 1;
    }

    /// How many positions in a row along the axis belong to one row of the batch. Zero unless that axis alone tells.
    [[nodiscard]] std::int64_t run_along(const Edge& edge, size_t axis) const {
        const Shape shape = shape_of(edge);
        const std::int64_t stride = stride_of(shape, axis);
        const std::int64_t run = stride > 0 && runs_[edge.id()] % stride == 0 ? runs_[edge.id()] / stride : 0;
        return run > 0 && shape[axis] % (run * rows_) == 0 ? run : 0;
    }

    static std::optional<InputAxes> axes_of(const Node& node, size_t axis) {
        const size_t rank = node.output()->facts.rank().value();
        InputAxes axes(node.inputs().size());
        const bool multiplies_stacks = node.is("MatMul") && node.is_standard() && axis + 2 < rank;
        if (multiplies_stacks || (node.is(kAttention) && axis == 0 && rank > 2)) {
            for (size_t input = 0; input < axes.size(); ++input) {
                const Edge* edge = node.input(input);
                if (edge != nullptr && edge->facts.rank() == rank && edge->facts.dim(static_cast<int64_t>(axis)) != 1) {
                    axes[input] = axis;
                }
            }
            return axes;
        }
        const bool finds_extremes_in_rows =
            (node.is("ArgMax") || node.is("ArgMin")) &&
            normalize_axis(node.parameters.as<ArgExtremeParameters>().axis, node.input(0)->facts.rank().value()) > 0;
        if (axis == 0 && (is_one_of(node, kLayers) || finds_extremes_in_rows)) {
            axes.front() = 0;
            return axes;
        }
        return node.is("Reshape") ? std::nullopt : independent_axes(node, axis, SizeMatch::kEqual);
    }

    bool follow_axis(const Node& node) {
        for (size_t axis = 0; axis < node.output()->facts.rank(); ++axis) {
            const std::optional<InputAxes> axes = axes_of(node, axis);
            std::optional<std::int64_t> run;
            for (size_t input = 0; axes && input < axes->size(); ++input) {
                if (const Edge* edge = node.input(input); has_rows(edge)) {
                    const std::optional<size_t> own_axis = (*axes)[input];
                    const bool fits = own_axis && shape_of(*edge)[*own_axis] == shape_of(*node.output())[axis];
                    const std::int64_t own_run = fits ? run_along(*edge, *own_axis) : 0;
                    run = run.value_or(own_run) == own_run ? own_run : 0;
                }
            }
            if (run > 0) {
                for (const Edge* output : node.outputs()) {
                    runs_[output->id()] = *run * stride_of(shape_of(*output), axis);
                }
                return true;
            }
        }
        return false;
    }

    /// For a node that keeps the order of the elements, and may put a table's row in the place of each.
    bool follow_elements(const Node& node) {
        const bool picks_rows = node.is("GatherBlockQuantized") || node.is("LookUpStrings") ||
                                node.is("GatherElements") ||
                                (node.is("Gather") && axis_of(node, node.input(0)->facts.rank().value()) == 0);
        const size_t input = picks_rows && !node.is("LookUpStrings") ? 1 : 0;
        if (!(picks_rows || is_one_of(node, kReshapers) || is_one_of(node, kLookUps)) ||
            !has_rows_only_in(node, input)) {
            return false;
        }
        const Shape from = shape_of(*node.input(input));
        const Shape to = shape_of(*node.output());
        if (picks_rows && (to.size() < from.size() || to.slice(0, from.size()) != from)) {
            return false;
        }
        runs_[node.output()->id()] = runs_[node.input(input)->id()] * (element_count(to) / element_count(from));
        return runs_[node.output()->id()] > 0;
    }

    /// Ones where the elements of `row` are, and zeros elsewhere.
    [[nodiscard]] Tensor marks_for(const Edge& edge, std::int64_t row) const {
        const Shape shape = shape_of(edge);
        const std::int64_t run = runs_[edge.id()];
        std::vector<std::int64_t> marks(element_count(shape));
        for (std::int64_t start = row * run; run > 0 && start < std::ssize(marks); start += run * rows_) {
            std::fill_n(marks.begin() + start, run, 1);
        }
        return tensor_from_integers(edge.facts.type, shape, marks);
    }

    /// Nothing unless all that steers the node is constant.
    [[nodiscard]] std::optional<std::vector<double>> route_marks(const Node& node, std::int64_t row) const {
        std::vector<Facts> inputs(node.inputs().size());
        std::vector<const Facts*> given(inputs.size());
        for (size_t index = 0; index < inputs.size(); ++index) {
            const Edge* edge = node.input(index);
            if (edge == nullptr) {
                continue;
            }
            const bool is_data = node.op().input_rule(index).type == InputRule::Type::kData || index == 0;
            const std::optional<Tensor> steering = edge->facts.tensor();
            if (is_data ? !is_computable(edge->facts.type) : !steering) {
                return std::nullopt;
            }
            inputs[index] = Facts::of(is_data ? marks_for(*edge, row) : *steering);
            given[index] = &inputs[index];
        }
        return to_doubles(evaluate(node, given, provider_, pool_).front());
    }

    bool follow_marks(const Node& node) {
        std::vector<std::int64_t> owners(element_count(shape_of(*node.output())), -1);
        for (std::int64_t row = 0; row < rows_; ++row) {
            const std::optional<std::vector<double>> marks = route_marks(node, row);
            for (size_t index = 0; marks && index < owners.size(); ++index) {
                if ((*marks)[index] != 0 && std::exchange(owners[index], row) >= 0) {
                    return false;
                }
            }
        }
        // The least of marks from several rows is zero. Elsewhere an element without a mark is padding.
        if (node.is("ReduceMin") && std::ranges::count(owners, -1) > 0) {
            return false;
        }
        const std::int64_t run = std::ranges::find(owners, 1) - std::ranges::find(owners, 0);
        if (run <= 0 || std::ranges::count(owners, rows_ - 1) == 0 || std::ssize(owners) % (run * rows_) != 0) {
            return false;
        }
        for (std::int64_t index = 0; index < std::ssize(owners); ++index) {
            if (owners[index] >= 0 && owners[index] != index / run % rows_) {
                return false;
            }
        }
        runs_[node.output()->id()] = run;
        return true;
    }

    std::int64_t rows_;
    const Provider& provider_;
    ThreadPool& pool_;
    std::vector<std::int64_t> runs_;  // By edge. Zero for a value that no input reaches.
};

}  // namespace

std::optional<std::string> find_mixing(const Graph& graph, std::int64_t rows, const Provider& provider,
                                       ThreadPool& pool) {
    RowTracer tracer(graph, rows, provider, pool);
    for (const Edge* input : graph.inputs()) {
        if (!input->is_dead()) {
            tracer.add_input(*input);
        }
    }
    for (const Node& node : graph.nodes()) {
        if (!tracer.trace(node)) {
            return node.origin + " may mix the rows of a batch";
        }
    }
    for (const Edge* output : graph.outputs()) {
        if (!tracer.has_rows_first(*output)) {
            return "output '" + output->name + "' does not have the batch as its first axis";
        }
    }
    return std::nullopt;
}

}  // namespace sardonyx::serving
