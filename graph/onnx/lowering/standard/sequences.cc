// Sequences and optionals.

#include "graph/ops/eager/sequences.h"
#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {
namespace {

EmptyValueParameters read_empty_sequence(const SourceNode& node) {
    return {{node.attributes.element_type("dtype", ElementType::kFloat32)}};
}

Parameters read_optional(const SourceNode& node) {
    return node.optional_input(0) != nullptr ? Parameters() : EmptyValueParameters{node.attributes.type("type")};
}

SplitToSequenceParameters read_split(const SourceNode& node) {
    SplitToSequenceParameters split;
    node.attributes.read("axis", split.axis);
    node.attributes.read("keepdims", split.keeps_axis);
    return split;
}

ConcatFromSequenceParameters read_concat(const SourceNode& node) {
    ConcatFromSequenceParameters concat{.axis = node.attributes.integer("axis")};
    node.attributes.read("new_axis", concat.new_axis);
    return concat;
}

}  // namespace

std::vector<Lowering> sequence_lowerings() {
    return {
        {"SequenceEmpty", with_parameters<read_empty_sequence>},
        {"Optional", with_parameters<read_optional>},
        {"SplitToSequence", with_parameters<read_split>},
        {"ConcatFromSequence", with_parameters<read_concat>},
    };
}

}  // namespace sardonyx
