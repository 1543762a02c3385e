// Contrib operators on strings.

#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {
namespace {

Outputs contrib_tokenizer(const SourceNode& node, Builder& builder) {
    return {builder.add("Tokenizer", node.inputs, node.attributes)};
}

Outputs murmur_hash(const SourceNode& node, Builder& builder) {
    return {builder.add("MurmurHash3", node.inputs, node.attributes)};
}

}  // namespace

std::vector<Lowering> text_lowerings() {
    return {{"Tokenizer", contrib_tokenizer, kContribDomain}, {"MurmurHash3", murmur_hash, kContribDomain}};
}

}  // namespace sardonyx
