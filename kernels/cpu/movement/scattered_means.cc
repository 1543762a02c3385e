#include "kernels/cpu/movement/scattered_means.h"

#include <algorithm>
#include <span>

#include "core/checked_arithmetic.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/strided.h"

namespace sardonyx::cpu {
namespace {

__extension__ using Int128 = __int128;

/// Which slice of the output an update lands on.
struct Landing {
    int64_t slice;
    int64_t update;

    auto operator<=>(const Landing&) const = default;
};

/// A type whose range holds any sum of the given one.
template <typename T>
using Total = std::conditional_t<std::is_integral_v<T>, Int128,
                                 std::conditional_t<std::is_same_v<T, double>, long double, double>>;

template <typename T>
T mean_of(Total<T> total, int64_t count) {
    if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(total / count - (total % count < 0 ? 1 : 0));
    } else {
        return convert_number<T>(static_cast<double>(total / count));
    }
}

/// The landings are all on one slice, of `length` elements.
template <typename T>
void average_slice(std::span<const Landing> landings, int64_t length, const T* updates, T* output,
                   CheckpointCounter& counter) {
    T* slice = output + landings.front().slice * length;
    for (int64_t index = 0; index < length; ++index) {
        auto total = convert_number<Total<T>>(slice[index]);
        for (const Landing& landing : landings) {
            total += convert_number<Total<T>>(updates[landing.update * length + index]);
        }
        counter.add(kCostOfAnIndex * std::ssize(landings));
        slice[index] = mean_of<T>(total, std::ssize(landings) + 1);
    }
}

/// Sorting takes memory for each index, where a sum and a count would take it for each element of the data.
void average(std::span<Landing> landings, ElementType type, int64_t length, const void* updates, void* output) {
    CheckpointCounter counter;
    std::ranges::sort(landings, counter.counting(std::less()));
    visit_type(type, [&]<typename T>(std::type_identity<T>) {
        for (auto first = landings.begin(); first != landings.end();) {
            const auto last =
                std::find_if(first, landings.end(), [&](const Landing& next) { return next.slice != first->slice; });
            average_slice<T>({first, last}, length, static_cast<const T*>(updates), static_cast<T*>(output), counter);
            first = last;
        }
    });
}

std::span<Landing> landings_in(std::byte* scratch, int64_t count) {
    return {reinterpret_cast<Landing*>(scratch), static_cast<size_t>(count)};
}

}  // namespace

size_t scattered_means_scratch(int64_t places) {
    return checked_multiply(static_cast<size_t>(places), sizeof(Landing));
}

void average_into_slices(const Geometry& data, const Source& indices, const void* updates, void* output,
                         std::byte* scratch) {
    const Geometry& tuples = indices.geometry;
    const std::span<Landing> landings = landings_in(scratch, tuples.without_axis(tuples.rank() - 1).element_count());
    stoppable_for(std::ssize(landings), kCostOfAnIndex,
                  [&](int64_t tuple) { landings[tuple] = {locate_tuple(data, indices, tuple, 0, 0), tuple}; });
    average(landings, data.type, element_count(data.shape.from(tuples.shape.back())), updates, output);
}

void average_into_elements(const Geometry& data, const Source& indices, size_t axis, const void* updates, void* output,
                           std::byte* scratch) {
    const std::span<Landing> landings = landings_in(scratch, indices.geometry.element_count());
    if (landings.empty()) {
        return;
    }
    Geometry others{.shape = indices.geometry.shape, .strides = data.strides};
    others.strides[axis] = 0;
    const AxisIndices index_at(indices, data, axis);
    Cursor cursor(others, 0);
    stoppable_for(std::ssize(landings), kCostOfAnIndex, [&](int64_t update) {
        landings[update] = {cursor.offset() + index_at(update) * data.strides[axis], update};
        cursor.advance();
    });
    average(landings, data.type, 1, updates, output);
}

}  // namespace sardonyx::cpu
