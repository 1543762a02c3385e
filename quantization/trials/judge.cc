#include "quantization/trials/judge.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"

namespace sardonyx::quantization {
namespace {

/// The change in one output, over all samples.
class Change {
public:
    void add(const Value& actual, const Value& expected) {
        if (expected.kind() == Value::Kind::kTensor) {
            add_tensor(actual.tensor(), expected.tensor());
        } else if (expected.kind() == Value::Kind::kMap) {
            add_tensor(actual.map_values(), expected.map_values());
        } else if (expected.kind() == Value::Kind::kSequence) {
            for (size_t index = 0; index < std::min(actual.elements().size(), expected.elements().size()); ++index) {
                add(actual.elements()[index], expected.elements()[index]);
            }
        }
    }

    [[nodiscard]] double relative() const {
        const double ratio = change_ > 0 ? change_ / size_ : 0;
        return is_of_floats_ ? std::sqrt(ratio) : ratio;
    }

private:
    void add_tensor(const Tensor& actual, const Tensor& expected) {
        is_of_floats_ = is_float(expected.type());
        if (expected.type() == ElementType::kString) {
            add_elements(actual.values<std::string>(), expected.values<std::string>());
        } else if (expected.type() == ElementType::kFloat32) {
            add_elements(actual.values<float>(), expected.values<float>());
        } else if (is_computable(expected.type())) {
            add_elements<double>(to_doubles(actual), to_doubles(expected));
        }
    }

    /// An element that only one side has, such as a detector's box, counts as wholly changed.
    template <typename T>
    void add_elements(std::span<const T> actual, std::span<const T> expected) {
        for (size_t index = 0; index < std::max(actual.size(), expected.size()); ++index) {
            const T got = index < actual.size() ? actual[index] : T();
            const T wanted = index < expected.size() ? expected[index] : T();
            if constexpr (std::is_floating_point_v<T>) {
                if (is_of_floats_) {
                    add_floats(got, wanted);
                    continue;
                }
            }
            change_ += got != wanted ? 1 : 0;
            size_ += 1;
        }
    }

    void add_floats(double got, double wanted) {
        if (std::isfinite(wanted)) {
            change_ += std::isfinite(got) ? (got - wanted) * (got - wanted) : std::numeric_limits<double>::infinity();
            size_ += wanted * wanted;
        }
    }

    double change_ = 0;
    double size_ = 0;
    bool is_of_floats_ = true;
};

}  // namespace

Judge::Judge(const Session& original, std::vector<Sample> samples, std::vector<std::string> outputs,
             const Progress& progress)
    : samples_(std::move(samples)), outputs_(std::move(outputs)) {
    for (const Sample& sample : samples_) {
        progress("running the original", static_cast<double>(expected_.size()) / static_cast<double>(samples_.size()));
        try {
            expected_.push_back(original.run(sample, outputs_));
        } catch (...) {
            rethrow_with_context(fmt::format("sample {}", expected_.size() + 1));
        }
    }
}

double Judge::error_of(const Session& candidate, size_t most_samples) const {
    std::vector<Change> changes(outputs_.size());
    const size_t count = std::min(most_samples, samples_.size());
    for (size_t step = 0; step < count; ++step) {
        const size_t sample = step * samples_.size() / count;
        const std::vector<Value> actual = candidate.run(samples_[sample], outputs_);
        for (size_t output = 0; output < actual.size(); ++output) {
            changes[output].add(actual[output], expected_[sample][output]);
        }
    }
    return std::ranges::max(changes, {}, &Change::relative).relative();
}

double Judge::milliseconds_of(const Session& session) const {
    using Clock = std::chrono::steady_clock;
    constexpr size_t kLeastRuns = 3;
    constexpr size_t kMostRuns = 100;
    const Clock::time_point enough = Clock::now() + std::chrono::milliseconds(400);
    std::vector<double> times;
    while (times.size() < kLeastRuns || (times.size() < kMostRuns && Clock::now() < enough)) {
        const Clock::time_point start = Clock::now();
        static_cast<void>(session.run(samples_.front(), outputs_));
        times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

}  // namespace sardonyx::quantization
