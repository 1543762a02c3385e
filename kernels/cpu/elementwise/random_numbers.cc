#include "kernels/cpu/elementwise/random_numbers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/random_bits.h"
#include "kernels/cpu/elementwise/element_reader.h"

namespace sardonyx::cpu {
namespace {

using std::uint64_t;

constexpr int kDoubleDigits = 53;
/// In cycles: three multiplications with their shifts, and a call of the scalar logarithm or cosine.
constexpr int64_t kCostOfBits = 5;
constexpr int64_t kCostOfATranscendental = 30;

/// A number in [0, 1) made of the highest `digits` bits.
double fraction(uint64_t bits, int digits = kDoubleDigits) {
    return static_cast<double>(static_cast<int64_t>(bits >> (64 - digits) << (kDoubleDigits - digits))) * 0x1p-53;
}

/// Turns logits into running sums of weights, and returns the last.
double accumulate_weights(std::span<double> logits) {
    const double largest = *std::ranges::max_element(logits);
    double total = 0;
    CheckpointCounter counter;
    for (double& logit : logits) {
        counter.add(kCostOfATranscendental);
        total += logit == largest ? 1 : std::exp(logit - largest);
        logit = total;
    }
    require(!std::isnan(total), "a row of logits holds NaN");
    require(largest > -std::numeric_limits<double>::infinity(), "every logit of a row is {}", largest);
    return total;
}

}  // namespace

RandomStream::RandomStream(std::optional<float> seed) : next_place_(first_random_place(seed)) {}

template <typename Draw>
void RandomStream::fill(const Geometry& tensor, int64_t cost, void* output, ThreadPool& pool, const Draw& draw) {
    const uint64_t first_place = next_place_.fetch_add(tensor.element_count());
    const Converter narrow = converter(ElementType::kFloat64, tensor.type);
    const auto size = static_cast<int64_t>(element_size(tensor.type));
    pool.parallel_for(tensor.element_count(), cost, [&](WorkRange range) {
        std::array<double, kBlockLength> drawn;
        for (int64_t first = range.begin; first < range.end; first += kBlockLength) {
            const int64_t count = std::min(kBlockLength, range.end - first);
            for (int64_t index = 0; index < count; ++index) {
                drawn[index] = draw(random_bits_at(first_place + first + index));
            }
            narrow(drawn.data(), 1, static_cast<std::byte*>(output) + first * size, count);
        }
    });
}

void RandomStream::fill_uniform(const Geometry& tensor, double low, double high, void* output, ThreadPool& pool) {
    const int digits = significant_digits(tensor.type);
    fill(tensor, kCostOfBits, output, pool, [=](uint64_t bits) { return low + (high - low) * fraction(bits, digits); });
}

void RandomStream::fill_normal(const Geometry& tensor, double mean, double deviation, void* output, ThreadPool& pool) {
    // The Box-Muller transform. Scrambling the bits once more gives its second fraction.
    fill(tensor, 2 * kCostOfATranscendental, output, pool, [=](uint64_t bits) {
        const double radius = std::sqrt(-2 * std::log(1 - fraction(bits)));
        return mean + deviation * radius * std::cos(2 * std::numbers::pi * fraction(random_bits_at(bits)));
    });
}

void RandomStream::fill_mask(const Geometry& tensor, double chance_of_false, void* output, ThreadPool& pool) {
    if (chance_of_false == 0) {
        std::fill_n(static_cast<bool*>(output), tensor.element_count(), true);
        return;
    }
    fill(tensor, kCostOfBits, output, pool, [=](uint64_t bits) { return fraction(bits) >= chance_of_false ? 1 : 0; });
}

void RandomStream::draw_classes(double* logits, int64_t classes, const Geometry& samples, int64_t* output,
                                ThreadPool& pool) {
    const uint64_t first_place = next_place_.fetch_add(samples.element_count());
    const int64_t per_row = samples.shape[1];
    pool.parallel_for(samples.shape[0], kCostOfATranscendental * (classes + per_row), [&](WorkRange range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            const std::span<double> sums(logits + row * classes, classes);
            const double total = accumulate_weights(sums);
            for (int64_t sample = row * per_row; sample < (row + 1) * per_row; ++sample) {
                checkpoint(kCostOfATranscendental);
                const double point = total * fraction(random_bits_at(first_place + sample));
                output[sample] = std::upper_bound(sums.begin(), sums.end() - 1, point) - sums.begin();
            }
        }
    });
}

}  // namespace sardonyx::cpu
