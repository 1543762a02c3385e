#include "kernels/cuda/reduce/inner_products.h"

#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/device/walk.cuh"

namespace sardonyx::cuda {
namespace {

constexpr int kLanes = kPackLanes<float>;

struct InnerProducts {
    int64_t tasks;
    TeamShape team;
    Walk<2> rows;
    int64_t length;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        const Walk<2>::Offsets starts = rows.offsets(task);
        const float* const left = static_cast<const float*>(at.inputs[0]) + starts[0];
        const float* const right = static_cast<const float*>(at.inputs[1]) + starts[1];
        const auto address_bits = reinterpret_cast<std::uintptr_t>(left) | reinterpret_cast<std::uintptr_t>(right);
        const bool is_wide = length % kLanes == 0 && address_bits % sizeof(Pack<float>) == 0;
        const float sum =
            team_sum(threads, is_wide ? share<kLanes>(left, right, threads) : share<1>(left, right, threads));
        if (threads.rank() == 0) {
            static_cast<float*>(at.output)[task] = sum;
        }
    }

    /// A thread takes the same elements in the same order at any width, so that addresses cannot change a result.
    template <int kWidth>
    SARDONYX_DEVICE float share(const float* left, const float* right, const Team& threads) const {
        float sum = 0;
#pragma unroll 4
        for (int64_t first = threads.rank() * kLanes; first < length; first += threads.size() * kLanes) {
#pragma unroll
            for (int lane = 0; lane < kLanes; lane += kWidth) {
                if (kWidth == kLanes || first + lane < length) {
                    const auto lefts = load_pack<kWidth>(left + first + lane);
                    const auto rights = load_pack<kWidth>(right + first + lane);
#pragma unroll
                    for (int index = 0; index < kWidth; ++index) {
                        sum = std::fma(lefts[index], rights[index], sum);
                    }
                }
            }
        }
        return sum;
    }
};

}  // namespace

Job inner_products(const Geometry& left, const Geometry& right, const Shape& output) {
    const auto rows_of = [&](const Geometry& side) { return side.without_axis(side.rank() - 1).broadcast_to(output); };
    const int64_t length = left.shape.back();
    return job_of(InnerProducts{element_count(output), team_for(ceil_divide(length, kLanes)),
                                Walk<2>({rows_of(left), rows_of(right)}), length});
}

}  // namespace sardonyx::cuda
