#include "kernels/cuda/signal/fourier.h"

#include <bit>
#include <utility>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/job_sequence.h"
#include "kernels/cuda/signal/fourier.cuh"

namespace sardonyx::cuda {
namespace {

constexpr int64_t kUsualRadix = 8;
constexpr int64_t kLongest = int64_t{1} << 30;

/// The largest factor up to the usual radix, or else the least one.
int64_t radix_for(int64_t length) {
    for (int64_t radix = kUsualRadix; radix > 1; --radix) {
        if (length % radix == 0) {
            return radix;
        }
    }
    for (int64_t radix = kUsualRadix + 1; radix * radix <= length; ++radix) {
        if (length % radix == 0) {
            return radix;
        }
    }
    return length;
}

}  // namespace

Job fourier_transform(const FourierTask& task, ElementType type, bool has_window) {
    require(task.length <= kLongest, "a transform of {} samples is too long", task.length);
    const int64_t signals = task.rows * task.columns;
    const size_t signal_size = static_cast<size_t>(task.length) * sizeof(FixedComplex);
    Job job = job_of(MakeRoots{task.length});
    job.reserve(signal_size);

    const Signals samples{
        .task = task,
        .type = type,
        .has_window = has_window,
        .sample_bits = kFractionBits - static_cast<int>(std::bit_width(static_cast<size_t>(task.length))),
        .columns = Extent(task.columns),
        .exponents_offset = job.reserve(storage_size(ElementType::kInt32, signals))};
    append(job, job_of(FindExponents{signals, team_for(task.length), samples}));

    FourierPass pass{.signals = samples, .groups = task.length};
    do {
        pass.is_first = pass.groups == task.length;
        pass.radix = radix_for(pass.groups);
        pass.groups /= pass.radix;
        pass.done = pass.joined;
        pass.joined = Extent(pass.done.size() * pass.radix);
        pass.results = Extent(pass.groups > 1 ? task.length : task.output.samples);
        pass.tasks = signals * pass.results.size();
        // Two buffers take turns, and each is reserved when it is first written.
        std::swap(pass.source_offset, pass.result_offset);
        if (pass.groups > 1 && pass.result_offset == 0) {
            pass.result_offset = job.reserve(checked_multiply(signal_size, static_cast<size_t>(signals)));
        }
        append(job, job_of(pass));
    } while (pass.groups > 1);
    return job;
}

}  // namespace sardonyx::cuda
