#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/profiling/diagnostics.h"

namespace onnx_run {

using sardonyx::cpu::Image;

/// Resizes an image row by row with the triangle filter, which is the bilinear one of Pillow and torchvision: it widens
/// as an image shrinks, so that every pixel counts, and leaves an unchanged size alone.
class Resampler {
public:
    /// With `center_crop`, it keeps the proportions by cutting off the edges.
    Resampler(Image image, std::int64_t height, std::int64_t width, bool center_crop);

    /// Its pixels have the image's channels and scale. They last until the next call.
    std::span<const double> row(std::int64_t index);

private:
    /// The neighbouring source pixels that make up one of the result, along one axis.
    struct Taps {
        std::int64_t first;
        std::vector<double> weights;
    };

    static std::vector<Taps> plan_axis(std::int64_t source_size, std::int64_t kept_size, std::int64_t size);

    Image image_;
    std::vector<Taps> rows_;
    std::vector<Taps> columns_;
    std::vector<double> blended_;  // A row that has the source's width.
    std::vector<double> result_;
};

}  // namespace onnx_run
