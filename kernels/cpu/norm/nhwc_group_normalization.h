#pragma once

#include "kernels/cpu/norm/channel_normalization.h"

namespace sardonyx::cpu {

/// `GroupNormalization` of a float32 tensor that is channels-last, as it is between convolutions.
///
/// Statistics are taken for blocks of pixels and then merged, so they neither cancel nor depend on the threads.
class NhwcGroupNormalization {
public:
    /// Fewer channels would not fill the vectors.
    static constexpr int64_t kLeastChannels = 16;

    explicit NhwcGroupNormalization(const GroupNormalization& layer);

    [[nodiscard]] size_t scratch_size() const;

    /// The output may be the input.
    void run(const float* input, const float* gains, const float* shifts, float* output, std::byte* scratch,
             ThreadPool& pool) const;

private:
    struct PixelBlock {
        int64_t offset;
        int64_t pixels;
    };

    /// The blocks of all images are numbered through.
    [[nodiscard]] PixelBlock block_at(int64_t index) const;

    /// Writes a row of each channel's mean, and a row of its squared deviations.
    void measure(const float* input, PixelBlock block, float* statistics) const;

    /// From an image's statistics, writes a group's part of a row of means and of a row of inverse deviations.
    void merge(const float* statistics, int64_t group, float* merged) const;

    GroupNormalization layer_;
    int64_t images_;
    int64_t channels_;
    int64_t pixels_;
    int64_t block_pixels_;
    int64_t blocks_per_image_;
};

}  // namespace sardonyx::cpu
