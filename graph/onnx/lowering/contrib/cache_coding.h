#pragma once

#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {

/// How GroupQueryAttention quantises its keys or its values, if it does. Attention reads the codes as they are: the
/// scales of the keys go to the queries, and those of the values to the result. Without quantisation, every method
/// returns its argument. All tensors are [batch, heads, tokens, size].
class CacheCoding {
public:
    CacheCoding(const SourceNode& node, std::string_view attribute, size_t scale_input, Builder& builder);

    [[nodiscard]] bool is_quantized() const { return scales_ != nullptr; }

    /// As the cache holds them: in int8, or two to a uint8.
    Edge* encoded(Edge* tokens) const;

    /// As int8.
    Edge* codes_in(Edge* cache) const;

    /// For a tensor with the heads of the queries.
    Edge* scaled(Edge* heads) const;

private:
    Builder& builder_;
    int64_t bits_;
    int64_t shared_heads_;
    int64_t group_;
    Edge* scales_ = nullptr;  // [shared heads, 1, size or 1]
};

}  // namespace sardonyx
