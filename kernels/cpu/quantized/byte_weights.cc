#include "kernels/cpu/quantized/byte_weights.h"

#include <algorithm>
#include <cstring>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/platform/amx.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

/// The most that weights of one sign may add up to, so that 255 times their sum fits 16 bits.
constexpr int kLargestSum = 128;

// Measured times of a step, where one of single quads takes 1.
constexpr double kPairedStepCost = 0.83;
constexpr double kSpillCost = 1.2;
constexpr double kWidenedStepsCost = 1.45;

struct Header {
    std::int32_t spill_count;
    std::int16_t has_zero_points;
    std::int16_t method;
};

int64_t vector_size() {
    return integer_kernels().lanes * kQuad;
}

int64_t step_count(const ByteWeights::Format& format, StepMethod method) {
    return format.taps * ceil_divide(format.channels, method == StepMethod::kHalves ? 2 : kQuad);
}

/// Where the parts lie, in bytes. The strip of ones comes after all the others.
struct Sections {
    int64_t strip_count;
    int64_t strip_size;
    size_t strips;
    size_t totals;
    size_t zero_points;
    size_t spill_starts;
    size_t spill_steps;
    size_t spill_quads;
    size_t end = aligned_size(sizeof(Header));

    Sections(const ByteWeights::Format& format, const Header& header)
        : strip_count(format.groups * format.strips_per_group() + header.has_zero_points),
          strip_size(step_count(format, static_cast<StepMethod>(header.method)) * vector_size()) {
        strips = add(checked_multiply(strip_count, strip_size) + kAmxTileSize);  // A last tile reads past its strip.
        totals = add(strip_count * vector_size());
        zero_points = add(strip_count * vector_size());
        spill_starts = add((strip_count + 1) * int64_t{sizeof(std::int32_t)});
        spill_steps = add(header.spill_count * int64_t{sizeof(std::int32_t)});
        spill_quads = add(header.spill_count * vector_size());
    }

    size_t add(int64_t size) { return std::exchange(end, end + aligned_size(static_cast<size_t>(size))); }
};

/// One strip while it is being packed.
struct Strip {
    std::span<std::int8_t> quads;
    std::vector<std::int32_t> totals;
    std::vector<std::int32_t> zero_points;
    std::vector<std::int32_t> spill_steps;
    std::vector<std::int8_t> spill_quads;

    Strip() = default;

    explicit Strip(std::span<std::byte> memory)
        : quads(reinterpret_cast<std::int8_t*>(memory.data()), memory.size()),
          totals(integer_kernels().lanes),
          zero_points(integer_kernels().lanes) {
        std::ranges::fill(quads, 0);
    }

    /// Writes one column as signed codes.
    void fill_lane(int64_t lane, const Geometry& codes, const std::uint8_t* source, int64_t zero_point) {
        const std::uint8_t flip = codes.type == ElementType::kUInt8 ? 0x80 : 0;
        const int64_t step_size = vector_size();
        const int64_t channels = codes.shape[2];
        const int64_t channel_stride = codes.strides[2];
        std::int8_t* quad = quads.data() + lane * kQuad;
        int64_t total = 0;
        for (int64_t tap = 0; tap < codes.shape[1]; ++tap, source += codes.strides[1]) {
            for (int64_t first = 0; first < channels; first += kQuad, quad += step_size) {
                for (int64_t index = 0; index < std::min(kQuad, channels - first); ++index) {
                    const auto code = static_cast<std::int8_t>(source[(first + index) * channel_stride] ^ flip);
                    quad[index] = code;
                    total += code;
                }
            }
        }
        zero_points[lane] = static_cast<std::int32_t>(zero_point - flip);
        totals[lane] = static_cast<std::int32_t>(total - (zero_point - flip) * codes.shape[1] * channels);
    }

    /// Whether one 16-bit sum of this many steps, from `step` on, could saturate.
    template <int64_t kSteps>
    [[nodiscard]] bool could_saturate(int64_t step) const {
        const int64_t size = vector_size();
        const std::int8_t* const first = quads.data() + step * size;
        int largest = 0;
        for (int64_t index = 0; index < size; index += 2) {
            int sum = 0;
            int magnitude = 0;
            for (int64_t term = 0; term < 2 * kSteps; ++term) {
                sum += first[term / 2 * size + index + term % 2];
                magnitude += std::abs(first[term / 2 * size + index + term % 2]);
            }
            largest = std::max(largest, magnitude + std::abs(sum));  // Twice the sum of the heavier sign.
        }
        return largest > 2 * kLargestSum;
    }

    /// Moves every `stride`-th weight of a step to a new spill.
    void spill(int64_t step, int64_t stride) {
        spill_steps.push_back(static_cast<std::int32_t>(step));
        spill_quads.resize(spill_quads.size() + vector_size());
        const std::span spilled = std::span(spill_quads).last(vector_size());
        for (int64_t index = 0; index < std::ssize(spilled); index += stride) {
            spilled[index] = std::exchange(quads[step * std::ssize(spilled) + index], 0);
        }
    }

    void spill_what_could_saturate(int64_t steps, bool pairs_steps) {
        for (int64_t step = 0; step < steps; ++step) {
            if (could_saturate<1>(step)) {
                spill(step, 2);
            }
            if (pairs_steps && step % 2 == 1 && could_saturate<2>(step - 1)) {
                spill(step, 1);
            }
        }
    }

    /// Writes each quad as two steps of int16 pairs, leaving out a second one that is all padding.
    void write_halves(const ByteWeights::Format& format, std::int16_t* halves) const {
        const int64_t lanes = integer_kernels().lanes;
        for (int64_t tap = 0; tap < format.taps; ++tap) {
            for (int64_t channel = 0; channel < format.channels; channel += 2) {
                const int64_t step = tap * ceil_divide(format.channels, kQuad) + channel / kQuad;
                for (int64_t lane = 0; lane < lanes; ++lane) {
                    halves = std::copy_n(&quads[(step * lanes + lane) * kQuad + channel % kQuad], 2, halves);
                }
            }
        }
    }
};

/// Judges by a sample of the strips.
StepMethod cheapest_method(std::span<const Strip> strips, int64_t steps) {
    constexpr size_t kSampledStrips = 16;
    double sampled = 0;
    double single_spills = 0;
    double paired_spills = 0;
    for (size_t index = 0; index < strips.size(); index += ceil_divide(strips.size(), kSampledStrips)) {
        sampled += static_cast<double>(steps);
        for (int64_t step = 0; step < steps; ++step) {
            single_spills += strips[index].could_saturate<1>(step) ? 1 : 0;
            paired_spills += step % 2 == 1 && strips[index].could_saturate<2>(step - 1) ? 1 : 0;
        }
    }
    const double single = 1 + kSpillCost * single_spills / sampled;
    const double paired = kPairedStepCost + kSpillCost * (single_spills / 2 + paired_spills) / sampled;
    if (kWidenedStepsCost < std::min(single, paired)) {
        return StepMethod::kHalves;
    }
    return paired < single ? StepMethod::kPairedQuads : StepMethod::kQuads;
}

/// The quads of all strips lie side by side. Their pages are given up on the way, so the result is no further copy.
void join(std::span<const Strip> strips, const ByteWeights::Format& format, const Header& header, std::byte* packed) {
    constexpr std::ptrdiff_t kDiscardedAtOnce = std::ptrdiff_t{1} << 20;
    const Sections sections(format, header);
    std::memcpy(packed, &header, sizeof(header));
    const auto integers_at = [&](size_t offset) { return reinterpret_cast<std::int32_t*>(packed + offset); };
    std::int8_t* first_kept = strips.empty() ? nullptr : strips.front().quads.data();
    std::byte* codes = packed + sections.strips;
    std::int32_t* totals = integers_at(sections.totals);
    std::int32_t* zero_points = integers_at(sections.zero_points);
    std::int32_t* starts = integers_at(sections.spill_starts);
    std::int32_t* steps = integers_at(sections.spill_steps);
    auto* quads = reinterpret_cast<std::int8_t*>(packed + sections.spill_quads);
    for (const Strip& strip : strips) {
        if (static_cast<StepMethod>(header.method) == StepMethod::kHalves) {
            strip.write_halves(format, reinterpret_cast<std::int16_t*>(codes));
        } else {
            std::ranges::copy(strip.quads, reinterpret_cast<std::int8_t*>(codes));
        }
        codes += sections.strip_size;
        totals = std::ranges::copy(strip.totals, totals).out;
        zero_points = std::ranges::copy(strip.zero_points, zero_points).out;
        steps = std::ranges::copy(strip.spill_steps, steps).out;
        quads = std::ranges::copy(strip.spill_quads, quads).out;
        starts[1] = starts[0] + static_cast<std::int32_t>(strip.spill_steps.size());
        ++starts;
        if (strip.quads.data() - first_kept >= kDiscardedAtOnce) {
            Pages::discard(std::as_writable_bytes(std::span(first_kept, strip.quads.data())));
            first_kept = strip.quads.data();
        }
    }
}

}  // namespace

int64_t ByteWeights::Format::strips_per_group() const {
    return ceil_divide(columns, integer_kernels().lanes);
}

void ByteWeights::pack(const Geometry& codes, const void* elements, std::span<const int64_t> zero_points,
                       ThreadPool& pool, Keeper keep) {
    const Format format{codes.shape[0], codes.shape[1], codes.shape[2], codes.shape[3]};
    const int64_t lanes = integer_kernels().lanes;
    const int64_t steps = step_count(format, StepMethod::kQuads);
    std::vector<Strip> strips(format.groups * format.strips_per_group());
    const auto strip_size = static_cast<size_t>(steps * vector_size());
    const AlignedBytes quads = allocate_aligned(checked_multiply(strips.size() + 1, strip_size));
    const auto empty_strip = [&](size_t index) { return Strip({quads.get() + index * strip_size, strip_size}); };
    pool.parallel_for(std::ssize(strips), 2 * steps * vector_size(), [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t group = index / format.strips_per_group();
            const int64_t first = index % format.strips_per_group() * lanes;
            strips[index] = empty_strip(index);
            for (int64_t column = first; column < std::min(first + lanes, format.columns); ++column) {
                const int64_t offset = group * codes.strides[0] + column * codes.strides[3];
                strips[index].fill_lane(column - first, codes, static_cast<const std::uint8_t*>(elements) + offset,
                                        zero_points[group * format.columns + column]);
            }
        }
    });

    const bool saturates = integer_kernels().saturates_pairs;
    const StepMethod method = saturates ? cheapest_method(strips, steps) : StepMethod::kQuads;
    if (saturates && method != StepMethod::kHalves) {
        pool.parallel_for(std::ssize(strips), steps * vector_size(), [&](WorkRange range) {
            for (Strip& strip : std::span(strips).subspan(range.begin, range.end - range.begin)) {
                strip.spill_what_could_saturate(steps, method == StepMethod::kPairedQuads);
            }
        });
    }

    const int64_t middle = codes.type == ElementType::kUInt8 ? 128 : 0;
    const bool has_zero_points = std::ranges::count(zero_points, middle) != std::ssize(zero_points);
    if (has_zero_points) {
        const std::uint8_t one = 1;  // Its zero point too, so that nothing is taken from its sums.
        strips.emplace_back(empty_strip(strips.size()))
            .fill_lane(0, {ElementType::kInt8, codes.shape, Strides(codes.rank())}, &one, one);
    }
    Header header{0, has_zero_points, static_cast<std::int16_t>(method)};
    for (const Strip& strip : strips) {
        header.spill_count += static_cast<std::int32_t>(strip.spill_steps.size());
    }
    keep(Sections(format, header).end, [&](std::byte* packed) { join(strips, format, header, packed); });
}

ByteWeights::ByteWeights(const Format& format, const std::byte* packed) : format_(format) {
    Header header{};
    std::memcpy(&header, packed, sizeof(header));
    const Sections sections(format, header);
    const auto integers_at = [&](size_t offset) { return reinterpret_cast<const std::int32_t*>(packed + offset); };
    method_ = static_cast<StepMethod>(header.method);
    has_zero_points_ = header.has_zero_points != 0;
    strips_ = reinterpret_cast<const std::int8_t*>(packed + sections.strips);
    strip_size_ = sections.strip_size;
    totals_ = integers_at(sections.totals);
    zero_points_ = integers_at(sections.zero_points);
    spills_ = {integers_at(sections.spill_starts), integers_at(sections.spill_steps),
               reinterpret_cast<const std::int8_t*>(packed + sections.spill_quads)};
}

void ByteWeights::select_strip(int64_t strip, BytePanelProduct& product) const {
    const int64_t lanes = integer_kernels().lanes;
    product.method = method_;
    product.strips = strips_ + strip * strip_size_;
    product.spills = {spills_.starts + strip, spills_.steps, spills_.quads};
    product.column_totals = totals_ + strip * lanes;
    product.column_zero_points = has_zero_points_ ? zero_points_ + strip * lanes : nullptr;
}

void ByteWeights::select_panel(int64_t group, int64_t column, BytePanelProduct& product) const {
    const IntegerKernels& kernels = integer_kernels();
    select_strip(group * format_.strips_per_group() + column / kernels.lanes, product);
    product.columns = std::min(kernels.panel_width, format_.columns - column);
}

void ByteWeights::select_ones(BytePanelProduct& product) const {
    select_strip(format_.groups * format_.strips_per_group(), product);
    product.columns = 1;
    product.column_zero_points = nullptr;
}

}  // namespace sardonyx::cpu
