#include "kernels/cuda/quantized/block_gather.h"

#include <algorithm>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/packs.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// A task dequantises a run of codes along the last axis that share their scale.
struct GatheredRuns {
    static constexpr int kLongRun = 8;

    struct Axis {
        int64_t tasks;
        int64_t step;  ///< Of the coordinate from one task to the next.
        int64_t block_size;
        int64_t code_stride;
        int64_t scale_stride;
        int64_t zero_point_stride;
    };

    int64_t tasks;
    std::array<Axis, kMaxRank> axes;
    int rank;
    int gather_axis;
    int64_t gathered_size;
    int bits;
    int sign_bit;  ///< Zero for unsigned codes.
    bool has_long_runs;
    bool has_coded_zero_points;
    ElementType type;

    [[nodiscard]] SARDONYX_DEVICE float code(const void* codes, int64_t index) const {
        const int64_t bit = index * bits;
        const int stored = (static_cast<const std::uint8_t*>(codes)[bit >> 3] >> (bit & 7)) & ((1 << bits) - 1);
        return static_cast<float>((stored ^ sign_bit) - sign_bit);
    }

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t first_code = 0;
        int64_t scale_offset = 0;
        int64_t zero_point_offset = 0;
        int64_t rest = task;
        for (int index = rank - 1; index >= 0; --index) {
            const Axis& axis = axes[index];
            int64_t coordinate = take_coordinate(rest, axis.tasks) * axis.step;
            if (index == gather_axis) {
                coordinate = static_cast<const int64_t*>(at.inputs[1])[coordinate];
                if (coordinate < -gathered_size || coordinate >= gathered_size) {
                    report(at, Fault::kIndex, coordinate);
                    return;
                }
                coordinate += coordinate < 0 ? gathered_size : 0;
            }
            int64_t block = coordinate;
            take_coordinate(block, axis.block_size);
            first_code += coordinate * axis.code_stride;
            scale_offset += block * axis.scale_stride;
            zero_point_offset += block * axis.zero_point_stride;
        }
        const float scale = load_float(type, at.inputs[2], scale_offset);
        const float zero_point =
            has_coded_zero_points ? code(at.inputs[3], zero_point_offset) : *static_cast<const float*>(at.inputs[3]);
        if (!has_long_runs) {
            store_float(type, at.output, task, (code(at.inputs[0], first_code) - zero_point) * scale);
            return;
        }
        float values[kLongRun];
#pragma unroll
        for (int lane = 0; lane < kLongRun; ++lane) {
            values[lane] = (code(at.inputs[0], first_code + lane) - zero_point) * scale;
        }
        if (type == ElementType::kFloat32) {
            store_floats(static_cast<float*>(at.output) + task * kLongRun, values);
        } else if (type == ElementType::kFloat16) {
            store_floats(static_cast<__half*>(at.output) + task * kLongRun, values);
        } else {
            store_floats(static_cast<__nv_bfloat16*>(at.output) + task * kLongRun, values);
        }
    }
};

}  // namespace

Job gather_blocks(const BlockGather& gather) {
    const Geometry& codes = gather.codes;
    const size_t last = codes.rank() - 1;
    const auto bits = static_cast<int>(bit_width(codes.type));
    const bool is_signed =
        codes.type == ElementType::kInt8 || codes.type == ElementType::kInt4 || codes.type == ElementType::kInt2;
    const bool shares_scales = gather.scales.shape[last] == 1 ||
                               (gather.block_axis == last && gather.block_size % GatheredRuns::kLongRun == 0);
    GatheredRuns runs{
        .tasks = 1,
        .axes = {},
        .rank = static_cast<int>(codes.rank()),
        .gather_axis = static_cast<int>(gather.gather_axis),
        .gathered_size = codes.shape[gather.gather_axis],
        .bits = bits,
        .sign_bit = is_signed ? 1 << (bits - 1) : 0,
        .has_long_runs = shares_scales && gather.gather_axis != last && codes.shape[last] % GatheredRuns::kLongRun == 0,
        .has_coded_zero_points = gather.zero_points.type != ElementType::kFloat32,
        .type = gather.scales.type};
    for (size_t axis = 0; axis <= last; ++axis) {
        const int64_t step = axis == last && runs.has_long_runs ? GatheredRuns::kLongRun : 1;
        const bool varies = gather.scales.shape[axis] != 1;
        runs.axes[axis] = GatheredRuns::Axis{
            .tasks = axis == gather.gather_axis ? gather.picks : codes.shape[axis] / step,
            .step = step,
            .block_size = axis == gather.block_axis && varies ? gather.block_size : 1,
            .code_stride = codes.strides[axis],
            .scale_stride = varies ? gather.scales.strides[axis] : 0,
            .zero_point_stride = varies && runs.has_coded_zero_points ? gather.zero_points.strides[axis] : 0};
        runs.tasks *= runs.axes[axis].tasks;
    }
    return job_of(runs);
}

}  // namespace sardonyx::cuda
