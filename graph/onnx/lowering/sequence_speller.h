#pragma once

#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {

/// The phrases in which attention, recurrent and normalisation layers are spelled out. Sizes are int64 vectors that the
/// graph computes, so none has to be known at load. The optimiser turns those that are known into constants.
class SequenceSpeller {
public:
    explicit SequenceSpeller(Builder& builder) : builder_(builder) {}

    /// Adds a standard operator as a file of a recent opset would have it.
    Edge* standard(std::string_view op, std::vector<Edge*> inputs, Attributes attributes = {});

    /// float32 in place of a narrower float. Null stays null.
    Edge* widened(Edge* edge);

    /// Any tensor of integers as an int64 vector.
    Edge* as_sizes(Edge* integers);

    Edge* size(int64_t value) { return builder_.integers({value}); }
    Edge* size_of(Edge* edge, int64_t axis);
    Edge* joined(std::vector<Edge*> parts, int64_t axis = 0);
    Edge* reshape(Edge* edge, std::vector<Edge*> sizes) { return builder_.reshape(edge, joined(std::move(sizes))); }
    Edge* unsqueeze(Edge* edge, const Integers& axes);
    Edge* slice(Edge* edge, int64_t axis, Edge* start, Edge* end);

    /// The entries of an axis that has exactly `count` of them, each without that axis.
    std::vector<Edge*> unstack(Edge* edge, int64_t axis, size_t count);

    /// The even and the odd elements along the last axis.
    std::pair<Edge*, Edge*> alternate_elements(Edge* edge);

    /// The fields of so many bits in some uint8, from the lowest, along the last axis.
    Edge* unpacked(Edge* bytes, int64_t bits);

    /// The same tensor with the last axis replaced by these.
    Edge* reshape_last(Edge* edge, std::vector<Edge*> sizes);

    /// The numbers from zero up to but not including `count`.
    Edge* range(Edge* count);

    /// From [batch, tokens, heads * size] to [batch, tokens, heads, size].
    Edge* separate_heads(Edge* edge, Edge* heads);

    /// From [batch, tokens, heads * size] to [batch, heads, tokens, size], and back.
    Edge* split_heads(Edge* edge, int64_t heads);
    Edge* merge_heads(Edge* edge);

private:
    Builder& builder_;
};

/// An attribute that counts heads or groups, checked.
int64_t count_attribute(const SourceNode& node, std::string_view name);

/// For integer attributes of which only one value is supported.
void refuse_unless_default(const SourceNode& node,
                           std::initializer_list<std::pair<std::string_view, int64_t>> defaults);

}  // namespace sardonyx
