#pragma once

#include "kernels/cuda/device/packs.cuh"
#include "kernels/cuda/device/walk.cuh"

// An interpolating thread works its weights out once for a run of adjacent channels, where the layout has such runs.

namespace sardonyx::cuda {

inline constexpr int kWideRun = 8;

/// A weighted sum of runs of floats, whose type is known only at run time. Runs are aligned like a `Pack`.
template <int kLanes>
struct RunSum {
    float lanes[kLanes]{};

    static SARDONYX_DEVICE RunSum load(ElementType type, const void* data, int64_t offset) {
        RunSum run;
        if (type == ElementType::kFloat32) {
            load_floats(static_cast<const float*>(data) + offset, run.lanes);
        } else if (type == ElementType::kFloat16) {
            load_floats(static_cast<const __half*>(data) + offset, run.lanes);
        } else {
            load_floats(static_cast<const __nv_bfloat16*>(data) + offset, run.lanes);
        }
        return run;
    }

    SARDONYX_DEVICE void add(float weight, const RunSum& run) {
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            lanes[lane] += weight * run.lanes[lane];
        }
    }

    SARDONYX_DEVICE void store(ElementType type, void* data, int64_t offset) const {
        if (type == ElementType::kFloat32) {
            store_floats(static_cast<float*>(data) + offset, lanes);
        } else if (type == ElementType::kFloat16) {
            store_floats(static_cast<__half*>(data) + offset, lanes);
        } else {
            store_floats(static_cast<__nv_bfloat16*>(data) + offset, lanes);
        }
    }
};

/// Whether an axis consists of wide runs, which are all aligned if the tensor is.
inline bool has_wide_runs(const Geometry& tensor, size_t axis) {
    bool has = tensor.strides[axis] == 1 && tensor.shape[axis] % kWideRun == 0;
    for (size_t other = 0; other < tensor.rank(); ++other) {
        has = has && (other == axis || tensor.shape[other] == 1 || tensor.strides[other] % kWideRun == 0);
    }
    return has;
}

}  // namespace sardonyx::cuda
