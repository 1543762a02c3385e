#include "optimizer/passes/mask_terms.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/tensor/assembling.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

constexpr int64_t kQueryAxis = -2;
constexpr int64_t kKeyAxis = -1;

/// A constant with one element, small enough for sums of such not to overflow.
std::optional<int64_t> distance_in(const Edge* edge) {
    const std::optional<double> number = edge->facts.single_number();
    return number && std::abs(*number) < 0x1p40 ? std::optional(static_cast<int64_t>(*number)) : std::nullopt;
}

/// Whether an Unsqueeze only adds axes in front of a matrix, or of a stack of them, as broadcasting would.
bool keeps_matrix(const Node& unsqueeze) {
    const std::optional<Dims>& input = unsqueeze.input(0)->facts.shape;
    const std::optional<Dims>& output = unsqueeze.output()->facts.shape;
    return input && output && input->size() >= 2 && output->from(output->size() - input->size()) == *input;
}

}  // namespace

MaskTerms MaskTerms::of_mask(Edge* mask) {
    MaskTerms terms(mask);
    if (mask->facts.shape) {
        terms.add(mask);
    }
    return terms;
}

MaskTerms MaskTerms::of_bias(Edge* bias) {
    MaskTerms terms(bias);
    const Node* node = bias->facts.shape ? terms.producer_of(bias) : nullptr;
    while (node != nullptr && node->is("Unsqueeze") && keeps_matrix(*node)) {
        node = terms.producer_of(node->input(0));
    }
    if (node != nullptr && node->is("Trilu")) {
        terms.add_triangle(*node, true);
    }
    return terms;
}

const Node* MaskTerms::producer_of(const Edge* edge) {
    return --nodes_to_visit_ >= 0 ? edge->producer() : nullptr;
}

void MaskTerms::add(Edge* term) {
    const Node* node = producer_of(term);
    if (node != nullptr && node->is("And")) {
        add(node->input(0));
        add(node->input(1));
    } else if (node != nullptr && node->is("Expand")) {
        expansions_.push_back({node->input(1), true});
        add(node->input(0));
    } else if (term->facts.single_number().value_or(0) == 0 && !add_positional(term, false)) {
        others_.push_back(term);
    }
}

/// A term that is not of bool is true where it is not zero.
bool MaskTerms::add_positional(Edge* term, bool is_negated) {
    const Node* node = producer_of(term);
    if (node == nullptr) {
        return false;
    }
    if (node->is("Not") || (node->is("Equal") && node->input(1)->facts.single_number() == 0)) {
        return add_positional(node->input(0), !is_negated);
    }
    if ((node->is("Cast") && term->facts.type == ElementType::kBool) ||
        (node->is("Unsqueeze") && keeps_matrix(*node))) {
        return add_positional(node->input(0), is_negated);
    }
    return node->is("Trilu") ? add_triangle(*node, is_negated) : add_comparison(*node, is_negated);
}

bool MaskTerms::add_triangle(const Node& triangle, bool is_negated) {
    const Node* filling = producer_of(triangle.input(0));
    if (filling == nullptr || !filling->is("Expand")) {
        return false;
    }
    const double filler = filling->input(0)->facts.single_number().value_or(0);
    const std::optional<int64_t> diagonal = triangle.input(1) != nullptr ? distance_in(triangle.input(1)) : 0;
    const Facts& matrix = triangle.output()->facts;
    if (filler == 0 || !diagonal || matrix.dim(kQueryAxis) != whole_->facts.dim(kQueryAxis) ||
        matrix.dim(kKeyAxis) != whole_->facts.dim(kKeyAxis)) {
        return false;
    }
    // The upper triangle has `key >= query + diagonal`, and the lower `key <= query + diagonal`.
    const bool is_upper = triangle.parameters.as<TriluParameters>().upper;
    const int64_t strictness = is_negated ? 1 : 0;
    if (!narrow_window(nullptr, is_upper == is_negated ? KeyWindow{.ahead = *diagonal - strictness}
                                                       : KeyWindow{.behind = -*diagonal - strictness})) {
        return false;
    }
    penalty_ = filler;
    positional_.push_back({filling->input(1), true});
    return true;
}

bool MaskTerms::add_comparison(const Node& comparison, bool is_negated) {
    const bool is_less = comparison.is("Less") || comparison.is("LessOrEqual");
    if (!is_less && !comparison.is("Greater") && !comparison.is("GreaterOrEqual")) {
        return false;
    }
    // The term is `low + gap <= high`.
    Edge* low = comparison.input(is_less != is_negated ? 0 : 1);
    Edge* high = comparison.input(is_less != is_negated ? 1 : 0);
    const int64_t gap = (comparison.is("Less") || comparison.is("Greater")) != is_negated ? 1 : 0;
    const std::optional<Positions> lows = positions_in(low);
    const std::optional<Positions> highs = positions_in(high);
    if (!highs) {
        return false;
    }
    if (!lows) {
        // This is how transformers says that an encoder's queries see every key.
        const std::optional<int64_t> bound = distance_in(low);
        if (!bound || highs->offset != nullptr || *bound + gap > highs->shift) {
            return false;
        }
        positional_.push_back({high, false});
        return true;
    }
    const int64_t distance = highs->shift - lows->shift - gap;
    const bool looks_ahead = lows->offset == nullptr && runs_along(low, kKeyAxis) && runs_along(high, kQueryAxis);
    const bool looks_behind = highs->offset == nullptr && runs_along(low, kQueryAxis) && runs_along(high, kKeyAxis);
    if (!(looks_ahead && narrow_window(highs->offset, {.ahead = distance})) &&
        !(looks_behind && narrow_window(lows->offset, {.behind = distance}))) {
        return false;
    }
    positional_.insert(positional_.end(), {{low, false}, {high, false}});
    return true;
}

/// Fails if the window so far counts from another position.
bool MaskTerms::narrow_window(Edge* offset, const KeyWindow& other) {
    if (window_.is_bounded() && offset != offset_) {
        return false;
    }
    offset_ = offset;
    window_ = {std::min(window_.behind, other.behind), std::min(window_.ahead, other.ahead)};
    return true;
}

std::optional<MaskTerms::Positions> MaskTerms::positions_in(Edge* edge) {
    const Node* node = edge->facts.type == ElementType::kInt64 ? producer_of(edge) : nullptr;
    if (node == nullptr) {
        return std::nullopt;
    }
    if (node->is("Unsqueeze") || node->is("Reshape")) {
        return positions_in(node->input(0));
    }
    const bool is_range = node->is("Range") && distance_in(node->input(2)) == 1;
    if (!is_range && !node->is("Add") && !node->is("Sub")) {
        return std::nullopt;
    }
    const size_t added_input = is_range || (node->is("Add") && has_one_element(node->input(0))) ? 0 : 1;
    Edge* added = node->input(added_input);
    const std::optional<Positions> rest = is_range ? Positions{nullptr, 0} : positions_in(node->input(1 - added_input));
    if (!rest || !has_one_element(added)) {
        return std::nullopt;
    }
    if (const std::optional<int64_t> distance = distance_in(added)) {
        return Positions{rest->offset, rest->shift + (node->is("Sub") ? -*distance : *distance)};
    }
    return rest->offset == nullptr && !node->is("Sub") ? std::optional(Positions{added, rest->shift}) : std::nullopt;
}

/// Whether there is one for each index of that axis of the mask, and they have no other axis.
bool MaskTerms::runs_along(const Edge* positions, int64_t axis) const {
    const Facts& facts = positions->facts;
    return facts.shape && facts.dim(axis) == whole_->facts.dim(axis) && product(*facts.shape) == facts.dim(axis);
}

Edge* MaskTerms::first_positions(Builder& builder) const {
    return offset_ != nullptr ? builder.reshape(offset_, builder.integers({1})) : nullptr;
}

Edge* MaskTerms::remainder(Builder& builder) const {
    Edge* mask = others_.empty() ? builder.constant(scalar_tensor(ElementType::kBool, 1)) : others_.front();
    for (size_t index = 1; index < others_.size(); ++index) {
        mask = builder.add("And", {mask, others_[index]});
    }
    for (const std::vector<Extent>* extents : {&expansions_, &positional_}) {
        for (const auto& [edge, lists_sizes] : *extents) {
            if (mask->facts.shape != whole_->facts.shape) {
                mask = builder.add("Expand", {mask, lists_sizes ? edge : builder.add("Shape", {edge})});
            }
        }
    }
    const size_t rank = whole_->facts.rank().value_or(0);
    return mask->facts.rank() == rank ? mask : builder.add("Expand", {mask, builder.integers(Integers(rank, 1))});
}

}  // namespace sardonyx
