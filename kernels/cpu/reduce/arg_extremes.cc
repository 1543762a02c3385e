#include "kernels/cpu/reduce/arg_extremes.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/elementwise/scalar_arithmetic.h"
#include "kernels/cpu/reduce/fold_kernels.h"
#include "kernels/cpu/reduce/line_bundles.h"
#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

template <typename T, bool kLargest>
class ExtremeSearch {
public:
    ExtremeSearch(ElementType type, const void* input, bool prefer_last, int64_t* positions)
        : type_(type),
          input_(static_cast<const std::byte*>(input)),
          size_(static_cast<int64_t>(element_size(type))),
          widen_(converter(type, kElementTypeOf<T>)),
          fold_(row_fold(kKind, type)),
          prefer_last_(prefer_last),
          positions_(positions) {}

    /// Finds the best of each block, and then looks for the best of all in its block.
    void search_line(const Line& line) const {
        Block block;
        T best{};
        int64_t best_start = 0;
        const T* elements = nullptr;
        int64_t start = 0;
        for (int64_t next = 0; next < line.length; next += kBlockLength) {
            start = next;
            const int64_t count = std::min(kBlockLength, line.length - start);
            elements = read(line.offset(start), line.stride, count, block);
            const T extreme = fold(elements, count);
            if (start == 0 || (prefer_last_ ? !beats(best, extreme) : beats(extreme, best))) {
                best = extreme;
                best_start = start;
            }
            checkpoint(count);
        }
        const int64_t count = std::min(kBlockLength, line.length - best_start);
        elements = start == best_start ? elements : read(line.offset(best_start), line.stride, count, block);
        positions_[line.number] = best_start + find(elements, count, best);
    }

    void search_bundle(const Bundle& bundle, bool are_adjacent) const {
        const int64_t count = bundle.count;
        const int64_t length = bundle.first.length;
        LineTile tile;
        Block block;
        if (!are_adjacent) {
            bundle.gather(input_, type_, kElementTypeOf<T>, tile);
        }
        std::array<T, kMostLinesAtOnce> values;
        std::array<std::int32_t, kMostLinesAtOnce> places;
        stoppable_for(length, count, [&](int64_t step) {
            const auto place = static_cast<std::int32_t>(prefer_last_ ? length - 1 - step : step);
            const T* row = are_adjacent ? read(bundle.first.offset(place), 1, count, block)
                                        : static_cast<const T*>(tile.data()) + place * count;
            if (step == 0) {
                std::copy_n(row, count, values.begin());
                std::fill_n(places.begin(), count, place);
            } else {
                vectorized([=, best = values.data(), best_places = places.data()] {
                    challenge(row, place, count, best, best_places);
                });
            }
        });
        for (int64_t lane = 0; lane < count; ++lane) {
            positions_[bundle.first.number + lane * bundle.number_step] = places[lane];
        }
    }

private:
    static constexpr BinaryKind kKind = kLargest ? BinaryKind::kMax : BinaryKind::kMin;

    static bool beats(T value, T held) { return !(kLargest ? value <= held : value >= held) & !is_nan(held); }

    static void challenge(const T* __restrict row, std::int32_t place, int64_t count, T* __restrict best,
                          std::int32_t* __restrict places) {
        for (int64_t lane = 0; lane < count; ++lane) {
            const T value = row[lane];
            const T held = best[lane];
            const std::int32_t held_place = places[lane];
            places[lane] = beats(value, held) ? place : held_place;
            best[lane] = beats(value, held) ? value : held;
        }
    }

    const T* read(int64_t offset, int64_t stride, int64_t count, Block& block) const {
        if (type_ == kElementTypeOf<T> && stride == 1) {
            return reinterpret_cast<const T*>(input_) + offset;
        }
        widen_(input_ + offset * size_, stride, block.data(), count);
        return static_cast<const T*>(block.data());
    }

    [[nodiscard]] T fold(const T* elements, int64_t count) const {
        T extreme{};
        if constexpr (std::is_same_v<T, float>) {
            fold_kernels().fold_rows(kKind, {elements, count}, &extreme);
        } else {
            fold_(elements, count, &extreme);
        }
        return extreme;
    }

    [[nodiscard]] int64_t find(const T* elements, int64_t count, T extreme) const {
        const auto is_it = [extreme](T value) { return value == extreme || is_nan(value); };
        if (prefer_last_) {
            return std::find_if(std::reverse_iterator(elements + count), std::reverse_iterator(elements), is_it)
                       .base() -
                   1 - elements;
        }
        if constexpr (std::is_same_v<T, float>) {
            return fold_kernels().find_equal(elements, count, extreme);
        } else {
            return std::find_if(elements, elements + count, is_it) - elements;
        }
    }

    ElementType type_;
    const std::byte* input_;
    int64_t size_;
    Converter widen_;
    RowFold fold_;
    bool prefer_last_;
    int64_t* positions_;
};

template <typename Search>
void search_all(const Search& search, const Geometry& tensor, size_t axis, ThreadPool& pool) {
    if (const LineBundles bundles(tensor, axis);
        bundles.are_worthwhile() && std::in_range<std::int32_t>(tensor.shape[axis])) {
        bundles.for_each(1, pool, [&](const Bundle& bundle) { search.search_bundle(bundle, bundles.are_adjacent()); });
    } else {
        for_each_line(tensor, axis, 1, pool, [&](const Line& line) { search.search_line(line); });
    }
}

}  // namespace

void find_extremes(const Geometry& tensor, size_t axis, bool largest, bool prefer_last, const void* input,
                   int64_t* positions, ThreadPool& pool) {
    visit_row_type(tensor.type, [&]<typename T>(T) {
        if (largest) {
            search_all(ExtremeSearch<T, true>(tensor.type, input, prefer_last, positions), tensor, axis, pool);
        } else {
            search_all(ExtremeSearch<T, false>(tensor.type, input, prefer_last, positions), tensor, axis, pool);
        }
    });
}

}  // namespace sardonyx::cpu
