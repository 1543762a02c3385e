#include "quantization/model_edits/coded_values.h"

namespace sardonyx::quantization {

CodedValues::CodedValues(const proto::Graph& graph, const std::set<const proto::Node*>& static_layers)
    : static_layers_(static_layers) {
    std::set<std::string> joins;
    for (const proto::Node& node : graph.node()) {
        const auto is_from_codes = [&](int input) { return from_codes_.contains(node.input(input)); };
        if (static_layers.contains(&node)) {
            code(node.input(0));
            if (!is_standard(node, "Conv")) {
                continue;
            }
        } else if (is_standard(node, "Add") && is_from_codes(0) && is_from_codes(1)) {
            code(node.input(0));
            code(node.input(1));
            joins.insert(node.output(0));
        } else if (is_standard(node, "MaxPool") && node.output_size() == 1 && is_from_codes(0)) {
            code(node.input(0));
            pooled_from_[node.output(0)] = range_sources.at(node.input(0));
        } else if (is_standard(node, "Relu") && joins.contains(node.input(0))) {
            sums[node.output(0)] = node.input(0);
        } else if (!(is_standard(node, "Relu") || is_standard(node, "Clip")) || !is_from_codes(0)) {
            continue;
        }
        from_codes_.insert(node.output(0));
    }
}

void CodedValues::code(const std::string& value) {
    const auto pooled = pooled_from_.find(value);
    range_sources[value] = pooled != pooled_from_.end() ? pooled->second : value;
}

bool CodedValues::reads_decoded(const proto::Node& node, int input) const {
    // What a float node made stays exact for its other readers, as a transformer's residual does.
    const std::string& value = node.input(input);
    return range_sources.contains(value) &&
           (from_codes_.contains(value) || (input == 0 && static_layers_.contains(&node)));
}

}  // namespace sardonyx::quantization
