#include "kernels/cpu/conv/expanded_depthwise.h"

#include <algorithm>

#include "core/platform/cpu_features.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

/// Each band expands the rows at its borders again, and a short row makes poor tiles.
constexpr int64_t kLeastBandRows = 7;
constexpr int64_t kLeastRowPixels = 24;

ConvolutionShape widened(ConvolutionShape shape) {
    Shape sizes = shape.input.shape;
    sizes[1] = shape.filters;
    shape.input = Geometry::dense(shape.input.type, sizes, Layout::channels_last(sizes.size()));
    return shape;
}

int64_t count_bands(const ConvolutionShape& wide, int64_t threads) {
    const WindowAxis& down = wide.window[0];
    const int64_t images = wide.input.shape[0];
    const int64_t wanted = threads > 1 ? ceil_divide(2 * threads, images) : 1;
    const int64_t bands = std::min(wanted, down.output_size / kLeastBandRows);
    const bool is_cached = wide.input.byte_size() <= threads * level2_cache_size();
    const bool suits =
        SlidingWalk::suits(wide.window) && down.dilation == 1 && wide.window[1].input_size >= kLeastRowPixels;
    return suits && !is_cached && bands * images >= threads ? bands : 0;
}

Gemm expansion_of(const ConvolutionShape& narrow, int64_t pixels, int threads, bool has_scratch) {
    const int64_t channels = narrow.input.shape[1];
    return {{.rows = {.shape = {pixels}, .strides = {channels}},
             .runs = {{0, channels}},
             .columns = narrow.filters,
             .output_stride = narrow.filters,
             .has_scratch = has_scratch},
            threads};
}

}  // namespace

ExpandedDepthwiseConvolution::ExpandedDepthwiseConvolution(const ConvolutionShape& shape, int threads)
    : narrow_(shape),
      wide_(widened(shape)),
      threads_(threads),
      bands_(count_bands(wide_, threads)),
      product_(bands_ > 0 ? expansion_of(shape, shape.window[1].input_size, 1, false)
                          : expansion_of(shape, wide_.input.element_count() / shape.filters, threads, true)) {
    if (bands_ > 0) {
        sliding_.emplace(wide_.input, wide_.window);
    } else {
        whole_depthwise_.emplace(wide_, threads);
    }
}

size_t ExpandedDepthwiseConvolution::scratch_size() const {
    if (whole_depthwise_) {
        return aligned_size(wide_.input.byte_size()) +
               std::max(product_.scratch_size(), whole_depthwise_->scratch_size());
    }
    return threads_ * wide_.window[0].taps * wide_.input.strides[2] * sizeof(float);
}

void ExpandedDepthwiseConvolution::run(GemmOperands expansion, GemmOperands depthwise, std::byte* scratch,
                                       ThreadPool& pool) const {
    auto* const floats = reinterpret_cast<float*>(scratch);
    if (whole_depthwise_) {
        std::byte* const rest = scratch + aligned_size(wide_.input.byte_size());
        depthwise.left = expansion.output = floats;
        product_.run([&](int64_t /*product*/) { return expansion; }, pool, rest);
        whole_depthwise_->run(depthwise, rest, pool);
        return;
    }
    const int64_t cost = wide_.input.strides[0] / bands_;
    pool.parallel_for(wide_.input.shape[0] * bands_, cost, [&](WorkRange range) {
        for (int64_t band = range.begin; band < range.end; ++band) {
            run_band(expansion, depthwise, band, floats + range.thread * wide_.window[0].taps * wide_.input.strides[2]);
        }
    });
}

void ExpandedDepthwiseConvolution::run_band(const GemmOperands& expansion, const GemmOperands& depthwise, int64_t band,
                                            float* ring) const {
    const VectorKernels& kernels = vector_kernels();
    const WindowAxis& down = wide_.window[0];
    const int64_t image = band / bands_;
    const float* const zeros = depthwise.packed_right + down.taps * wide_.window[1].taps * wide_.filters;
    int64_t next_line = 0;
    for (int64_t row = down.output_size * (band % bands_) / bands_;
         row < down.output_size * (band % bands_ + 1) / bands_; ++row) {
        const int64_t end_line = std::min(down.position(row, down.taps), down.input_size);
        for (next_line = std::max(next_line, down.position(row, 0)); next_line < end_line; ++next_line) {
            GemmOperands line = expansion;
            line.left += image * narrow_.input.strides[0] + next_line * narrow_.input.strides[2];
            line.output = ring + next_line % down.taps * wide_.input.strides[2];
            product_.run_alone(line);
        }
        sliding_.value().walk_row({ring, down.taps}, zeros, image * down.output_size + row,
                                  [&](const SlidingBlock& block, int64_t offset) {
                                      kernels.slide_depthwise(block, depthwise.packed_right, depthwise.epilogue.bias,
                                                              depthwise.epilogue.activation, depthwise.output + offset);
                                  });
    }
}

}  // namespace sardonyx::cpu
