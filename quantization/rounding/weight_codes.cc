#include "quantization/rounding/weight_codes.h"

#include <Eigen/Core>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/io/file_weights.h"
#include "core/rounding.h"
#include "quantization/rounding/value_statistics.h"

namespace sardonyx::quantization {
namespace {

using Row = Eigen::Ref<const Eigen::ArrayXf>;

constexpr std::int64_t kInt4BlockSize = 32;
using Block = Eigen::Array<float, kInt4BlockSize, 1>;

/// Below this, the inverse of a scale would overflow.
constexpr float kLeastScale = 1e-30F;

/// Adding it leaves a float no bits for a fraction. Unlike `rint`, that vectorises on every x86-64.
constexpr float kRounder = 12582912;

template <typename Numbers>
auto nearest_steps(const Numbers& numbers, float scale, float lowest, float highest) {
    return ((numbers * (1 / scale)).max(lowest).min(highest) + kRounder) - kRounder;
}

/// Gives each channel's weights, with zeros up to `padded_depth`, to the pool's threads. False if any is not finite.
bool for_each_channel(const Layer& layer, std::int64_t padded_depth, ThreadPool& pool,
                      FunctionRef<void(std::int64_t channel, const Row& weights)> visit) {
    constexpr std::int64_t kBand = 16;
    const std::int64_t channels = layer.channels();
    const std::int64_t depth = layer.depth();
    std::atomic<bool> is_finite = true;
    const Tensor numbers = as_float32(layer.weights);
    const float* elements = numbers.values<float>().data();
    pool.parallel_for(ceil_divide(channels, kBand), kBand * depth * 20, [&](WorkRange range) {
        Eigen::ArrayXXf band = Eigen::ArrayXXf::Zero(padded_depth, kBand);
        for (std::int64_t first = range.begin * kBand; first < std::min(channels, range.end * kBand); first += kBand) {
            const std::int64_t count = std::min(kBand, channels - first);
            if (layer.has_channels_first) {
                band.topLeftCorner(depth, count) =
                    Eigen::ArrayXXf::Map(elements, depth, channels).middleCols(first, count);
            } else {
                band.topLeftCorner(depth, count) =
                    Eigen::ArrayXXf::Map(elements, channels, depth).middleRows(first, count).transpose();
            }
            if (!band.allFinite()) {
                is_finite = false;
                return;
            }
            for (std::int64_t index = 0; index < count; ++index) {
                visit(first + index, band.col(index));
            }
        }
    });
    release_to_file(layer.weights);
    return is_finite;
}

/// How much an error counts at each position. Positions that the samples left idle still count a little.
Eigen::ArrayXf importance_of(const DataHints& hints, std::int64_t padded_depth) {
    constexpr float kLeastShare = 0.05F;
    Eigen::ArrayXf importance = Eigen::ArrayXf::Ones(padded_depth);
    const auto squares = Eigen::ArrayXf::Map(hints.mean_squares.data(), std::ssize(hints.mean_squares));
    if (squares.size() > 0 && std::isnormal(squares.mean())) {
        importance.head(squares.size()) = squares / squares.mean() + kLeastShare;
    }
    return importance;
}

/// Tries clipping the largest weights a little.
float symmetric_scale(const Row& weights, const Row& importance, float least_scale) {
    const float widest = std::max({weights.abs().maxCoeff() / 127, least_scale, kLeastScale});
    float best = widest;
    float best_error = std::numeric_limits<float>::infinity();
    for (const float share : {1.0F, 0.995F, 0.99F, 0.98F, 0.96F, 0.93F, 0.9F, 0.85F}) {
        const float scale = std::max(widest * share, least_scale);
        const float error = (importance * (weights - scale * nearest_steps(weights, scale, -127, 127)).square()).sum();
        if (error < best_error) {
            best = scale;
            best_error = error;
        }
    }
    return best;
}

struct Int4Fit {
    float scale = 1;
    float zero_point = 0;
    float error = std::numeric_limits<float>::infinity();
};

/// For each of several grids, rounds the block to it, and then takes the scale that fits those codes best.
Int4Fit fit_int4(const Block& weights, const Block& importance) {
    const float low = std::min(weights.minCoeff(), 0.0F);
    const float width = std::max(weights.maxCoeff(), 0.0F) - low;
    if (width < 15 * kLeastScale) {
        return {.scale = 0, .error = 0};
    }
    const float energy = (importance * weights.square()).sum();
    Int4Fit best{.scale = width / 15, .zero_point = std::round(-low / width * 15)};
    const float below = std::floor(-low / width * 15);
    for (const float zero_point : {below, std::min(below + 1, 15.0F)}) {
        for (const float steps : {14.0F, 14.4F, 14.7F, 15.0F, 15.3F, 15.6F, 16.0F, 16.4F, 16.9F, 17.5F, 18.5F}) {
            const Block codes = nearest_steps(weights, width / steps, -zero_point, 15 - zero_point);
            const Block weighted = importance * codes;
            const float overlap = (weighted * weights).sum();
            const float scale = overlap / (weighted * codes).sum();
            if (const float error = energy - scale * overlap; error < best.error && scale >= kLeastScale) {
                best = {scale, zero_point, error};
            }
        }
    }
    return best;
}

/// Sums errors channel by channel, so that the thread count changes no bit.
class ErrorSums {
public:
    explicit ErrorSums(std::int64_t channels) : errors_(channels), energies_(channels) {}

    void add(std::int64_t channel, const Row& weights, const Row& decoded, const Row& importance) {
        errors_[channel] += (importance * (weights - decoded).square()).sum();
        energies_[channel] += (importance * weights.square()).sum();
    }

    [[nodiscard]] double ratio() const {
        const double energy = std::accumulate(energies_.begin(), energies_.end(), 0.0);
        return std::isnormal(energy) ? std::accumulate(errors_.begin(), errors_.end(), 0.0) / energy : 0;
    }

private:
    std::vector<double> errors_;
    std::vector<double> energies_;
};

std::int64_t int8_block_size(std::int64_t depth) {
    return depth % 64 == 0 ? 64 : 32;
}

void store_nibble(std::span<std::uint8_t> bytes, std::int64_t index, float code) {
    bytes[index / 2] |= static_cast<std::uint8_t>(static_cast<int>(code) << (index % 2 * 4));
}

std::optional<WeightCodes> with_scales_like(const Layer& layer, WeightCodes coded, bool is_finite) {
    if (layer.weights.type() == ElementType::kFloat16) {
        coded.scales = as_float16(coded.scales);
    }
    return is_finite ? std::optional(std::move(coded)) : std::nullopt;
}

}  // namespace

std::optional<WeightCodes> code_channels(const Layer& layer, const DataHints& hints, ThreadPool& pool) {
    const std::int64_t channels = layer.channels();
    const std::int64_t depth = layer.depth();
    const bool is_product = layer.kind == Layer::Kind::kProduct;
    WeightCodes coded{.codes = is_product ? Tensor(ElementType::kInt8, {depth, channels})
                                          : Tensor(ElementType::kInt8, layer.weights.shape()),
                      .scales = Tensor(ElementType::kFloat32, {channels}),
                      .drift = std::vector<float>(channels),
                      .data_divisors = hints.outlier_factors};
    const std::span<std::int8_t> codes = coded.codes.mutable_values<std::int8_t>();
    const std::span<float> scales = coded.scales.mutable_values<float>();
    const Eigen::ArrayXf importance = importance_of(hints, depth);
    const std::int64_t groups = std::ssize(hints.means) / depth;
    ErrorSums errors(channels);
    const bool is_finite = for_each_channel(layer, depth, pool, [&](std::int64_t channel, const Row& given) {
        Eigen::ArrayXf weights = given;
        if (!hints.outlier_factors.empty()) {
            weights *= Eigen::ArrayXf::Map(hints.outlier_factors.data(), depth);
        }
        const float scale =
            symmetric_scale(weights, importance, hints.least_scales.empty() ? 0 : hints.least_scales[channel]);
        const Eigen::ArrayXf steps = nearest_steps(weights, scale, -127, 127);
        scales[channel] = scale;
        for (std::int64_t index = 0; index < depth; ++index) {
            codes[is_product ? index * channels + channel : channel * depth + index] =
                static_cast<std::int8_t>(steps[index]);
        }
        errors.add(channel, weights, scale * steps, importance);
        if (groups > 0) {
            const auto means = Eigen::ArrayXf::Map(&hints.means[channel / (channels / groups) * depth], depth);
            coded.drift[channel] = (means * (scale * steps - weights)).sum();
        }
    });
    coded.relative_error = errors.ratio();
    return with_scales_like(layer, std::move(coded), is_finite);
}

std::optional<WeightCodes> code_blocks(const Layer& layer, int bits, const DataHints& hints, ThreadPool& pool) {
    const std::int64_t channels = layer.channels();
    const std::int64_t size = bits == 4 ? kInt4BlockSize : int8_block_size(layer.depth());
    const std::int64_t blocks = ceil_divide(layer.depth(), size);
    WeightCodes coded{.codes = Tensor(ElementType::kUInt8, {channels, blocks, size * bits / 8}),
                      .scales = Tensor(ElementType::kFloat32, {channels, blocks}),
                      .block_size = size};
    // Each channel's zero points start on a byte.
    Tensor zero_points(ElementType::kUInt8, {channels, bits == 4 ? ceil_divide(blocks, 2) : 0});
    const std::span<std::uint8_t> codes = coded.codes.mutable_values<std::uint8_t>();
    const std::span<std::uint8_t> packed_zero_points = zero_points.mutable_values<std::uint8_t>();
    const std::span<float> scales = coded.scales.mutable_values<float>();
    const Eigen::ArrayXf importance = importance_of(hints, blocks * size);
    ErrorSums errors(channels);

    const auto code_int4 = [&](std::int64_t channel, std::int64_t block, const Block& weights, const Block& weighting) {
        const Int4Fit fit = fit_int4(weights, weighting);
        const Block steps =
            nearest_steps(weights, std::max(fit.scale, kLeastScale), -fit.zero_point, 15 - fit.zero_point);
        scales[channel * blocks + block] = fit.scale;
        store_nibble(packed_zero_points, channel * round_up(blocks, 2) + block, fit.zero_point);
        for (std::int64_t index = 0; index < size; ++index) {
            store_nibble(codes, (channel * blocks + block) * size + index, steps[index] + fit.zero_point);
        }
        errors.add(channel, weights, Block(fit.scale * steps), weighting);
    };
    const auto code_int8 = [&](std::int64_t channel, std::int64_t block, const Row& weights, const Row& weighting) {
        const float scale = symmetric_scale(weights, weighting, 0);
        scales[channel * blocks + block] = scale;
        Eigen::Array<std::uint8_t, Eigen::Dynamic, 1>::Map(&codes[(channel * blocks + block) * size], size) =
            (nearest_steps(weights, scale, -127, 127) + 128).cast<int>().cast<std::uint8_t>();
    };
    const bool is_finite = for_each_channel(layer, blocks * size, pool, [&](std::int64_t channel, const Row& weights) {
        for (std::int64_t block = 0; block < blocks; ++block) {
            if (bits == 4) {
                code_int4(channel, block, weights.segment(block * size, size), importance.segment(block * size, size));
            } else {
                code_int8(channel, block, weights.segment(block * size, size), importance.segment(block * size, size));
            }
        }
    });
    if (bits == 4) {
        coded.zero_points = zero_points;
        coded.relative_error = errors.ratio();
    }
    return with_scales_like(layer, std::move(coded), is_finite);
}

Tensor as_float16(const Tensor& numbers) {
    Tensor narrow = Tensor::uninitialized(ElementType::kFloat16, numbers.shape());
    const Tensor source = as_float32(numbers);
    std::ranges::transform(source.values<float>(), static_cast<Eigen::half*>(narrow.mutable_data()),
                           [](float number) { return Eigen::half(number); });
    return narrow;
}

}  // namespace sardonyx::quantization
