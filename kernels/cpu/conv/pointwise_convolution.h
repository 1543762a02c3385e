#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/gemm/gemm.h"

namespace sardonyx::cpu {

/// A float32 1x1 convolution of `activation(parts * scales + shifts)` into a channels-last output, where the parts are
/// images of any strides that follow each other along the channels. A thread makes the rows that it is about to
/// multiply, so they never leave its cache.
class PointwiseConvolution {
public:
    struct Prologue {
        UnaryFunction activation;
        bool has_scales_for_each_image;
    };

    struct Inputs {
        const float* first_part;
        std::span<const void* const> further_parts;
        const float* scales;  ///< These two may be null.
        const float* shifts;
    };

    PointwiseConvolution(std::span<const Geometry> parts, int64_t filters, const Prologue& prologue, int threads);

    [[nodiscard]] size_t scratch_size() const { return product_.scratch_size(); }

    /// The weights are packed as for `Convolution`.
    void run(const Inputs& inputs, GemmOperands operands, std::byte* scratch, ThreadPool& pool) const;

private:
    struct Part {
        Geometry pixels;
        int64_t first_channel;
        int64_t channels;
        int64_t channel_stride;
    };

    void make_rows(const Inputs& inputs, const LeftBlock& block) const;
    void read_part(const Part& part, const float* elements, const Inputs& inputs, const LeftBlock& block) const;

    std::vector<Part> parts_;
    Prologue prologue_;
    int64_t channels_;
    int64_t image_pixels_;
    Gemm product_;
};

}  // namespace sardonyx::cpu
