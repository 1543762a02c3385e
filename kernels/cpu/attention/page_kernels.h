#pragma once

#include <array>

#include "kernels/common/paged_attention.h"

// The innermost loops of paged attention, compiled once for each instruction set.
//
// In a page, a head's keys are transposed to [size, tokens] and its values are [tokens, size]. So both products
// broadcast from their rows and sum in the order of the depth, and no row's result depends on which others share its
// tile.

namespace sardonyx::cpu {

inline constexpr int64_t kPageTileRows = 6;

/// A row's softmax over some keys is a *partial*: its weighted values, a line of floats that add up to its weights, and
/// a line that begins with the largest logit, to which the others are relative.
struct PartialLayout {
    static constexpr int64_t kLine = 16;

    int64_t value_stride;

    [[nodiscard]] constexpr int64_t totals() const { return value_stride; }
    [[nodiscard]] constexpr int64_t largest() const { return value_stride + kLine; }
    [[nodiscard]] constexpr int64_t size() const { return value_stride + 2 * kLine; }
};

/// Some rows that meet one head in one page.
struct PageTile {
    const PageLayout& layout;
    float scale;
    float softcap;
    const void* head;
    const void* next_head;  ///< Null, or where to fetch from meanwhile. This head is then taken to be in memory too.
    int64_t rows;
    std::array<const float*, kPageTileRows> queries;
    std::array<KeyRange, kPageTileRows> seen;  ///< Within the page.
    float* partials;                           ///< They are written, one after another.
};

struct PageKernels {
    void (*attend)(const PageTile&);

    /// Adds each of some partials to one of as many others.
    void (*merge)(PartialLayout, int64_t count, const float* parts, float* wholes);
};

/// Those for the active instruction set.
const PageKernels& page_kernels();

}  // namespace sardonyx::cpu
