#include "core/tensor/layout.h"

#include <algorithm>

#include "core/tensor/stride_rules.h"

namespace sardonyx {

Layout::Layout(std::span<const int64_t> order) {
    if (std::ranges::is_sorted(order)) {
        return;
    }
    for (const int64_t axis : order) {
        order_.push_back(static_cast<std::uint8_t>(axis));
    }
}

Layout Layout::with_innermost(size_t axis, size_t rank) {
    Shape order;
    for (size_t other = 0; other < rank; ++other) {
        if (other != axis) {
            order.push_back(static_cast<int64_t>(other));
        }
    }
    order.push_back(static_cast<int64_t>(axis));
    return Layout(order);
}

Layout Layout::channels_last(size_t rank) {
    return rank < 3 ? Layout() : with_innermost(1, rank);
}

Layout Layout::transposed(std::span<const int64_t> permutation) const {
    Shape order;
    for (size_t position = 0; position < permutation.size(); ++position) {
        const auto source_axis = static_cast<int64_t>(axis_at(position));
        order.push_back(std::ranges::find(permutation, source_axis) - permutation.begin());
    }
    return Layout(order);
}

Strides Layout::strides(const Shape& shape) const {
    return dense_strides(shape, *this);
}

std::string to_string(const Layout& layout) {
    if (layout.is_row_major()) {
        return "row-major";
    }
    Shape order;
    while (!layout.fits(order.size())) {
        order.push_back(static_cast<int64_t>(layout.axis_at(order.size())));
    }
    return layout == Layout::channels_last(order.size()) ? "channels-last" : "order " + to_string(order);
}

}  // namespace sardonyx
