#pragma once

#include <vector>

#include "graph/builder.h"
#include "kernels/common/key_window.h"

namespace sardonyx {

/// An attention mask, taken apart as a conjunction. The terms that depend only on where a query and a key stand make a
/// window. Exporters write those in two ways:
///
///     Range(keys)[None, :] <= (Range(queries) + past)[:, None]         transformers
///     Trilu(ones([queries, keys]), upper=0) != 0                       scaled_dot_product_attention
class MaskTerms {
public:
    /// `mask` is true where a key is visible.
    static MaskTerms of_mask(Edge* mask);

    /// `bias` is zero where a key is visible. The terms are positional only if it has one other value, the penalty.
    static MaskTerms of_bias(Edge* bias);

    /// Whether any term has been taken into the window, or found to be always true.
    [[nodiscard]] bool is_positional() const { return !positional_.empty(); }

    [[nodiscard]] const KeyWindow& window() const { return window_; }
    [[nodiscard]] double penalty() const { return penalty_; }

    /// Null if the first query stands at zero.
    Edge* first_positions(Builder& builder) const;

    /// The other terms, as a view with the shape of the whole mask, which therefore broadcasts or fails to as before.
    Edge* remainder(Builder& builder) const;

private:
    /// The numbers `offset + shift + 0, 1, 2, ...`, where the offset may be null.
    struct Positions {
        Edge* offset;
        int64_t shift;
    };

    /// An edge whose shape takes part in that of the mask, or else lists such sizes.
    struct Extent {
        Edge* edge;
        bool lists_sizes;
    };

    explicit MaskTerms(Edge* whole) : whole_(whole) {}

    void add(Edge* term);
    bool add_comparison(const Node& comparison, bool is_negated);
    bool add_triangle(const Node& triangle, bool is_negated);
    bool add_positional(Edge* term, bool is_negated);
    bool narrow_window(Edge* offset, const KeyWindow& other);

    std::optional<Positions> positions_in(Edge* edge);
    [[nodiscard]] bool runs_along(const Edge* positions, int64_t axis) const;
    const Node* producer_of(const Edge* edge);

    /// Far more than any exporter's mask has. It bounds the time and the stack that a strange graph can take.
    int nodes_to_visit_ = 100;

    Edge* whole_;
    KeyWindow window_;
    Edge* offset_ = nullptr;
    double penalty_ = 0;
    std::vector<Edge*> others_;
    std::vector<Extent> expansions_;
    std::vector<Extent> positional_;
};

}  // namespace sardonyx
