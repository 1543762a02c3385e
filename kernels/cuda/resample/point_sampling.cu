#include "kernels/cuda/resample/point_sampling.h"

#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/resample/point_sampling.cuh"

namespace sardonyx::cuda {
namespace {

SampledImages sampled(const Geometry& images, const SamplingMethod& method) {
    SampledImages result{images.type, method, static_cast<int>(images.rank() - 2), images.strides[0],
                         images.strides[1]};
    result.axes.fill({1, 0});
    for (size_t axis = 2; axis < images.rank(); ++axis) {
        result.axes[images.rank() - 1 - axis] = {images.shape[axis], images.strides[axis]};
    }
    return result;
}

/// Calls `plan.template operator()<kLanes>()`.
template <typename Plan>
Job in_runs(bool is_wide, const Plan& plan) {
    return is_wide ? plan.template operator()<kWideRun>() : plan.template operator()<1>();
}

}  // namespace

Job sample_grid(const Geometry& images, const Geometry& output, const SamplingMethod& method) {
    const bool is_channels_last = output.strides[1] == 1;
    return in_runs(is_channels_last && has_wide_runs(images, 1), [&]<int kLanes>() {
        return job_of(SampleGrid<kLanes>{.tasks = output.element_count() / kLanes,
                                         .images = sampled(images, method),
                                         .runs = Extent(images.shape[1] / kLanes),
                                         .points = Extent(element_count(output.shape.from(2))),
                                         .is_channels_last = is_channels_last});
    });
}

Job make_affine_grid(const Geometry& grid, bool align_corners) {
    const int64_t rank = grid.shape.back();
    AffineGrid work{grid.element_count(), grid.type, align_corners, Extent(rank)};
    for (int64_t axis = 0; axis < rank; ++axis) {
        work.sizes[axis] = Extent(grid.shape[rank - axis]);
    }
    return job_of(work);
}

Job sample_deformed(const Geometry& images, std::span<const WindowAxis> window, int64_t offset_groups) {
    const int64_t channels = images.shape[1] / offset_groups;
    return in_runs(channels % kWideRun == 0 && has_wide_runs(images, 1), [&]<int kLanes>() {
        SampleDeformed<kLanes> work{
            .images = sampled(images, {}), .runs = Extent(channels / kLanes), .groups = Extent(offset_groups)};
        for (size_t index = 0; index < window.size(); ++index) {
            const WindowAxis& axis = window[window.size() - 1 - index];
            work.axes[index] = {Extent(axis.output_size), Extent(axis.taps), axis.position(0, 0), axis.stride,
                                axis.dilation};
            work.taps = Extent(work.taps.size() * axis.taps);
            work.windows = Extent(work.windows.size() * axis.output_size);
        }
        work.tasks = images.shape[0] * work.windows.size() * work.taps.size() * images.shape[1] / kLanes;
        return job_of(work);
    });
}

Job align_regions(const Geometry& images, const Geometry& image_indices, const RegionAxis& rows,
                  const RegionAxis& columns, bool maximum) {
    return in_runs(has_wide_runs(images, 1), [&]<int kLanes>() {
        const int64_t runs = images.shape[1] / kLanes;
        return job_of(AlignRegions<kLanes>{.tasks = image_indices.shape[0] * rows.bins * columns.bins * runs,
                                           .type = images.type,
                                           .index_type = image_indices.type,
                                           .maximum = maximum,
                                           .images = images.shape[0],
                                           .image_stride = images.strides[0],
                                           .channel_stride = images.strides[1],
                                           .vertical = rows,
                                           .horizontal = columns,
                                           .runs = Extent(runs),
                                           .bins_across = Extent(columns.bins),
                                           .bins_down = Extent(rows.bins)});
    });
}

}  // namespace sardonyx::cuda
