#include "kernels/cuda/random/random_numbers.h"

#include <cmath>
#include <numbers>
#include <type_traits>

#include "kernels/common/random_bits.h"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/job_sequence.h"

namespace sardonyx::cuda {
namespace {

/// Takes the next places of the stream, and leaves the first in the scratch memory.
struct TakePlaces {
    int64_t tasks;
    RandomPlace place;
    int64_t count;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t /*task*/) const {
        using Counter = std::remove_pointer_t<decltype(place.next)>;
        *reinterpret_cast<std::uint64_t*>(at.scratch) = atomic_add(place.next, static_cast<Counter>(count));
    }
};

SARDONYX_DEVICE std::uint64_t bits_for(const Addresses& at, int64_t task) {
    return random_bits_at(*reinterpret_cast<const std::uint64_t*>(at.scratch) + task);
}

/// For an angle in units of 2^-64 turns. `std::cos` would bring a reduction of large angles in local memory.
SARDONYX_DEVICE float cosine_of_turn(std::uint64_t angle) {
    // It is the sine of at most a quarter turn, by Taylor's series.
    const float turns = std::fabs(static_cast<float>(static_cast<int64_t>(angle)) * 0x1p-64F);
    const float x = 2 * std::numbers::pi_v<float> * (0.25F - turns);
    float series = 1;
#pragma unroll
    for (int order = 12; order > 0; order -= 2) {
        series = 1 - x * x * (1.0F / static_cast<float>(order * (order + 1))) * series;
    }
    return x * series;
}

struct Draw {
    int64_t tasks;
    ElementType type;
    bool is_normal;

    // The mean and the deviation, or the two ends.
    float first;
    float second;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const std::uint64_t bits = bits_for(at, task);
        store_float(type, at.output, task, is_normal ? normal(bits) : uniform(bits));
    }

    /// The width of the range might overflow, and its half cannot.
    [[nodiscard]] SARDONYX_DEVICE float uniform(std::uint64_t bits) const {
        const int dropped = 64 - significant_digits(type);
        const float fraction = static_cast<float>(bits >> dropped << dropped) * 0x1p-64F;
        return 2 * std::fma(second / 2 - first / 2, fraction, first / 2);
    }

    /// The Box-Muller transform. Scrambling the bits once more gives its second fraction.
    [[nodiscard]] SARDONYX_DEVICE float normal(std::uint64_t bits) const {
        const float fraction = static_cast<float>(bits) * 0x1p-64F;
        const float rest = static_cast<float>(~bits | 1) * 0x1p-64F;
        const float radius = std::sqrt(-2 * (fraction < rest ? std::log1p(-fraction) : std::log(rest)));
        return first + second * radius * cosine_of_turn(random_bits_at(bits));
    }
};

struct DrawMask {
    /// Those of a double, in which `cpu` compares.
    static constexpr int kDigits = significant_digits(ElementType::kFloat64);

    int64_t tasks;
    std::uint64_t least_true;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        static_cast<bool*>(at.output)[task] = bits_for(at, task) >> (64 - kDigits) >= least_true;
    }
};

template <typename Work>
Job draw(RandomPlace place, const Work& work) {
    Job job = job_of(TakePlaces{1, place, work.tasks});
    job.reserve(sizeof(std::uint64_t));
    append(job, job_of(work));
    return job;
}

}  // namespace

Job draw_uniform(RandomPlace place, const Geometry& tensor, float low, float high) {
    return draw(place, Draw{tensor.element_count(), tensor.type, false, low, high});
}

Job draw_normal(RandomPlace place, const Geometry& tensor, float mean, float deviation) {
    return draw(place, Draw{tensor.element_count(), tensor.type, true, mean, deviation});
}

Job draw_mask(RandomPlace place, int64_t count, double chance_of_false) {
    const double least_true = std::ceil(std::ldexp(chance_of_false, DrawMask::kDigits));
    return draw(place, DrawMask{count, static_cast<std::uint64_t>(least_true)});
}

}  // namespace sardonyx::cuda
