#include "kernels/cuda/int8/integer_products.h"

#include "core/fail.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/device/walk.cuh"
#include "kernels/cuda/int8/code_tiles.cuh"
#include "kernels/cuda/int8/depthwise_codes.cuh"

namespace sardonyx::cuda {
namespace {

/// A warp packs each column.
struct PackColumns {
    static constexpr int kWarps = 8;
    static constexpr int kThreads = kWarps * kWarpSize;

    int64_t columns;
    Walk<2> starts;  ///< Of the codes and of the zero points.
    CodePacking packing;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int64_t column = int64_t{blockIdx.x} * kWarps + threadIdx.x / kWarpSize;
        if (column >= columns) {
            return;
        }
        const int lane = static_cast<int>(threadIdx.x % kWarpSize);
        const auto [codes, zero_point] = starts.offsets(column);
        auto* const packed = static_cast<std::byte*>(at.output);
        std::uint32_t total =
            packing.pack_codes(static_cast<const std::uint8_t*>(at.inputs[0]) + codes, column, lane, kWarpSize, packed);
        for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
            total += shuffle_xor(total, distance);
        }
        if (lane == 0) {
            reinterpret_cast<ColumnTerms*>(packed + packing.terms_offset())[column] =
                packing.terms(total, static_cast<const std::uint8_t*>(at.inputs[1])[zero_point]);
        }
    }
};

void require_short_indices(const ImplicitProduct& product) {
    if (!product.has_short_indices()) {
        fail(ErrorCode::kNotImplemented, "on a GPU, an integer product needs a depth and an image of less than 2^31");
    }
}

Job multiply_tiles(const DeviceTraits& device, const ImplicitProduct& product, const CodePacking& packing,
                   const IntegerEpilogue& epilogue) {
    require_short_indices(product);
    const CodeArithmetic arithmetic{{product.input.type == ElementType::kUInt8}, epilogue.has_weight_zero_points};
    const auto depth = static_cast<std::uint32_t>(product.taps() * product.channels());
    return multiply_in_tiles(
        device, product, arithmetic,
        CodeTileEpilogue{Requantization(epilogue, packing), arithmetic, depth, epilogue.has_row_zero_points});
}

template <bool kReadsWords>
Job convolve_channels(const ImplicitProduct& product, const CodePacking& packing, const IntegerEpilogue& epilogue) {
    require_short_indices(product);
    const int64_t tasks_per_pixel = packing.tap_stride() / kFinishedColumns;
    return job_of(DepthwiseCodes<kReadsWords>{.tasks = product.rows() * tasks_per_pixel,
                                              .windows = PixelWindows(product),
                                              .requantization = Requantization(epilogue, packing),
                                              .data = {product.input.type == ElementType::kUInt8},
                                              .totals_data = epilogue.has_weight_zero_points,
                                              .taps = static_cast<std::uint32_t>(product.taps()),
                                              .filters = product.matrices * product.columns,
                                              .filters_per_channel = product.columns,
                                              .channel_stride = product.input_matrix_stride,
                                              .tasks_per_pixel = tasks_per_pixel});
}

}  // namespace

CodePacking::Order filter_order(int64_t group_channels) {
    return group_channels == 1 ? CodePacking::Order::kByTap : CodePacking::Order::kByColumn;
}

Job pack_codes(const CodeColumns& source, const CodePacking& packing) {
    const int64_t columns = source.zero_points.element_count();
    return job_of(PackColumns{columns, Walk<2>({source.starts(), source.zero_points}), packing},
                  {blocks_for(columns, PackColumns::kWarps), PackColumns::kThreads});
}

Job multiply_codes(const DeviceTraits& device, const Geometry& left, int64_t columns, const CodePacking& packing,
                   const IntegerEpilogue& epilogue) {
    return multiply_tiles(device, ImplicitProduct::of(left, columns), packing, epilogue);
}

Job convolve_codes(const DeviceTraits& device, const ConvolutionShape& shape, const CodePacking& packing,
                   const IntegerEpilogue& epilogue) {
    const ImplicitProduct product = ImplicitProduct::of(shape);
    if (filter_order(shape.group_channels()) == CodePacking::Order::kByColumn) {
        return multiply_tiles(device, product, packing, epilogue);
    }
    const bool reads_words = shape.is_depthwise() && shape.groups % kFinishedColumns == 0 &&
                             shape.input.is_dense(Layout::channels_last(shape.input.rank()));
    return reads_words ? convolve_channels<true>(product, packing, epilogue)
                       : convolve_channels<false>(product, packing, epilogue);
}

}  // namespace sardonyx::cuda
