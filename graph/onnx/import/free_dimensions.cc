#include "graph/onnx/import/free_dimensions.h"

#include <fmt/format.h>

#include <set>

#include "core/fail.h"

namespace sardonyx {
namespace {

using Axis = proto::TensorShape::Dimension;
using Sizes = std::map<std::string, int64_t>;

std::vector<Axis*> axes_of(proto::ValueInfo& value) {
    if (!value.type().tensor_type().has_shape()) {
        return {};
    }
    auto& axes = *value.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
    return {axes.pointer_begin(), axes.pointer_end()};
}

/// `label_of` gives an axis's name or its denotation.
void apply(proto::Graph& graph, const Sizes& sizes, const std::string& (Axis::*label_of)() const,
           const Logger& logger) {
    std::set<std::string> labels;
    for (proto::ValueInfo& input : *graph.mutable_input()) {
        for (Axis* axis : axes_of(input)) {
            const std::string& label = (axis->*label_of)();
            labels.insert(label);
            if (const auto size = sizes.find(label); size != sizes.end()) {
                require(!axis->has_dim_value() || axis->dim_value() < 0 || axis->dim_value() == size->second,
                        "dimension '{}' of input '{}' is {}, and cannot be overridden with {}", label, input.name(),
                        axis->dim_value(), size->second);
                axis->set_dim_value(size->second);
            }
        }
    }
    labels.erase("");
    for (const auto& [label, size] : sizes) {
        if (!labels.contains(label)) {
            logger.write(LogLevel::kWarning,
                         fmt::format("no input has a dimension '{}' to override; the model's are [{}]", label,
                                     fmt::join(labels, ", ")));
        }
    }
}

}  // namespace

void override_free_dimensions(proto::Graph& graph, const ReadOptions& options, const Logger& logger) {
    apply(graph, options.sizes_by_name, &Axis::dim_param, logger);
    apply(graph, options.sizes_by_denotation, &Axis::denotation, logger);

    Sizes fixed;
    for (auto* values : {graph.mutable_input(), graph.mutable_output()}) {
        for (proto::ValueInfo& value : *values) {
            for (Axis* axis : axes_of(value)) {
                if (values == graph.mutable_output() && fixed.contains(axis->dim_param())) {
                    axis->set_dim_value(fixed[axis->dim_param()]);
                }
                if (axis->has_dim_value() && axis->has_dim_param()) {
                    fixed.emplace(axis->dim_param(), axis->dim_value());
                    axis->clear_dim_param();
                }
            }
        }
    }
}

}  // namespace sardonyx
