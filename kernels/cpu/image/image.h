#pragma once

#include <cstdint>

#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// The pixels of an image file, as deep as it has them.
struct Image {
    /// Rows of RGB or RGBA pixels, from the top down. They are uint8 or uint16, or float32 for a file of measurements,
    /// which has no full scale.
    Tensor samples;
    std::int64_t brightest = 255;  ///< The sample of a full pixel. It is 1 for measurements.
    bool has_more_frames = false;

    [[nodiscard]] std::int64_t height() const { return samples.shape()[0]; }
    [[nodiscard]] std::int64_t width() const { return samples.shape()[1]; }
    [[nodiscard]] std::int64_t channels() const { return samples.shape()[2]; }

    /// Calls `action` with a span of the samples in their own type.
    template <typename Action>
    auto visit(const Action& action) {
        if (samples.type() == ElementType::kUInt8) {
            return action(samples.mutable_values<std::uint8_t>());
        }
        if (samples.type() == ElementType::kUInt16) {
            return action(samples.mutable_values<std::uint16_t>());
        }
        return action(samples.mutable_values<float>());
    }
};

}  // namespace sardonyx::cpu
