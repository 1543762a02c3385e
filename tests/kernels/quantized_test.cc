#include "kernels/cpu/pool/pooling.h"
#include "kernels/cpu/quantized/byte_convolution.h"
#include "tests/kernels/sampled_epilogue.h"
#include "tests/kernels/window_sampling.h"

namespace sardonyx::cpu {
namespace {

/// 8-bit codes. They are small, large or only the two extremes, with a few outliers, so that every method is chosen.
struct Codes {
    Geometry geometry;
    std::vector<std::uint8_t> bytes;

    Codes(Sampler& sampler, Geometry placement) : geometry(placement), bytes(placement.element_count()) {
        geometry.type = sampler.one_of({ElementType::kInt8, ElementType::kUInt8});
        const int64_t spread = sampler.one_of({25, 45, 64, 127, 1000});
        for (std::uint8_t& byte : bytes) {
            const int64_t reach = sampler.between(0, 300) == 0 ? 1000 : spread;
            byte =
                static_cast<std::uint8_t>(std::clamp<int64_t>(128 + sampler.between(-reach, reach), 0, 255) ^ flip());
        }
    }

    [[nodiscard]] int flip() const { return geometry.type == ElementType::kInt8 ? 0x80 : 0; }
    [[nodiscard]] int64_t number(std::uint8_t byte) const { return (byte ^ flip()) - flip(); }
    int64_t operator[](int64_t index) const { return number(bytes[geometry.offset_of(index)]); }
};

AlignedBytes aligned_copy(const std::vector<std::byte>& bytes) {
    AlignedBytes copy = allocate_aligned(bytes.size());
    std::ranges::copy(bytes, copy.get());
    return copy;
}

class ByteCase {
public:
    ByteCase(Sampler& sampler, const ConvolutionShape& shape)
        : shape_(shape),
          input_(sampler, shape.input),
          filters_(sampler, dense(sizes_of(shape.window, &WindowAxis::taps, {shape.filters, channels()}))),
          zero_point_(static_cast<std::uint8_t>(sampler.between(0, 255))),
          filter_zero_points_(shape.filters, 128 - filters_.flip()) {
        shape_.input.type = input_.geometry.type;
        if (sampler.coin()) {  // The largest activations are those that saturate.
            std::ranges::replace_if(
                input_.bytes, [&](std::uint8_t) { return sampler.between(0, 7) > 0; }, 255 ^ input_.flip());
        }
        if (sampler.coin()) {
            std::ranges::generate(filter_zero_points_, [&] { return sampler.between(0, 255) - filters_.flip(); });
        }
    }

    [[nodiscard]] Geometry result() const { return channels_last(shape_.output_shape()); }

    [[nodiscard]] std::vector<double> naive_sums() const {
        const TapTable table(shape_.window);
        std::vector<double> sums(result().element_count());
        for (int64_t index = 0; index < std::ssize(sums); ++index) {
            const int64_t filter = filter_of(index);
            const int64_t image = index / table.output_pixels / shape_.filters;
            const int64_t first_plane =
                (image * shape_.groups + filter / (shape_.filters / shape_.groups)) * channels();
            for (int64_t channel = 0; channel < channels(); ++channel) {
                table.for_each_tap(
                    input_, first_plane + channel, index % table.output_pixels, [&](int64_t tap, double x) {
                        const int64_t weight = filters_[(filter * channels() + channel) * table.taps + tap];
                        sums[index] += (x - static_cast<double>(input_.number(zero_point_))) *
                                       static_cast<double>(weight - filter_zero_points_[filter]);
                    });
            }
        }
        return sums;
    }

    [[nodiscard]] int64_t filter_of(int64_t index) const {
        return index / element_count(shape_.output_shape().from(2)) % shape_.filters;
    }

    void run(ByteOperands operands, bool is_depthwise, ThreadPool& pool) const {
        operands.input = input_.bytes.data();
        operands.zero_point = zero_point_;
        const auto run_kernel = [&](const auto& kernel) {
            kernel.run(operands, GuardedArray::scratch(kernel.scratch_size()).bytes(), pool);
        };
        if (is_depthwise) {
            std::vector<std::int16_t> packed(DepthwiseByteConvolution::packed_size(filters_.geometry));
            DepthwiseByteConvolution::pack(filters_.geometry, filters_.bytes.data(), filter_zero_points_,
                                           packed.data());
            run_kernel(DepthwiseByteConvolution(shape_, packed.data(), pool.thread_count()));
            return;
        }
        const ByteWeights::Format format{shape_.groups, TapTable(shape_.window).taps, channels(),
                                         shape_.filters / shape_.groups};
        const Geometry codes =
            Geometry::dense(filters_.geometry.type, {format.groups, format.columns, format.channels, format.taps});
        AlignedBytes packed;
        const auto keep = [&](size_t size, FunctionRef<void(std::byte*)> fill) {
            packed = aligned_copy(std::vector<std::byte>(size));
            fill(packed.get());
        };
        ByteWeights::pack(codes.transposed(Shape{0, 3, 2, 1}), filters_.bytes.data(), filter_zero_points_, pool, keep);
        run_kernel(ByteConvolution(shape_, ByteWeights(format, packed.get()), pool.thread_count()));
    }

private:
    [[nodiscard]] int64_t channels() const { return shape_.input.shape[1] / shape_.groups; }

    ConvolutionShape shape_;
    Codes input_;
    Codes filters_;
    std::uint8_t zero_point_;
    std::vector<int64_t> filter_zero_points_;
};

void check_exact_sums(const ByteCase& sample, const std::vector<double>& sums, bool is_depthwise) {
    ThreadPool pool(2);
    const GuardedArray output(sample.result());
    sample.run({.output_type = ElementType::kInt32, .output = output.data()}, is_depthwise, pool);
    for (int64_t index = 0; index < output.size(); ++index) {
        ASSERT_EQ(std::bit_cast<std::int32_t>(output[index]), sums[index]) << "element " << index;
    }
}

void check_bytes(Sampler& sampler, const ConvolutionShape& shape, bool is_depthwise = false) {
    SCOPED_TRACE(to_string(shape.input.shape) + " into " + to_string(shape.output_shape()));
    const ByteCase sample(sampler, shape);
    const std::vector<double> sums = sample.naive_sums();
    check_exact_sums(sample, sums, is_depthwise);

    std::vector<float> scales(shape.filters);
    std::ranges::generate(scales, [&] { return (2 + sampler.real()) * 0x1p-17F; });
    const int64_t scale_step = sampler.between(0, 1);
    const SampledEpilogue epilogue(sampler, sample.result(), shape.filters, !is_depthwise);
    std::vector<double> numbers(sums.size());
    std::vector<double> codes(sums.size());
    const ByteCoding coding{0.03F, static_cast<std::int32_t>(sampler.between(0, 255)), sampler.coin()};
    for (int64_t index = 0; index < std::ssize(sums); ++index) {
        const double scaled = sums[index] * scales[sample.filter_of(index) * scale_step];
        numbers[index] = epilogue.finish(scaled, index, sample.filter_of(index));
        codes[index] =
            std::clamp(std::clamp(scaled, -1.0, 6.0) / coding.scale + coding.unsigned_zero_point, 0.0, 255.0);
    }
    expect_result(numbers, 1e-5, [&](ThreadPool& pool) {
        const GuardedArray output(sample.result());
        sample.run({.output_type = ElementType::kFloat32,
                    .scales = scales.data(),
                    .scale_step = scale_step,
                    .epilogue = epilogue.prepare(output),
                    .output = output.data()},
                   is_depthwise, pool);
        return output.elements();
    });

    ThreadPool pool(1);
    std::vector<std::uint8_t> output(codes.size());
    sample.run({.output_type = coding.is_signed ? ElementType::kInt8 : ElementType::kUInt8,
                .scales = scales.data(),
                .scale_step = scale_step,
                .epilogue = {.activation = {UnaryKind::kClamp, -1, 6}},
                .output_coding = coding,
                .output = output.data()},
               is_depthwise, pool);
    const Geometry result = sample.result();
    for (int64_t index = 0; index < std::ssize(codes); ++index) {
        ASSERT_NEAR(output[result.offset_of(index)] ^ (coding.is_signed ? 0x80 : 0), codes[index], 0.501);
    }
}

TEST(ByteProduct, HandlesEveryRemainderOfATile) {
    const IntegerKernels& kernels = integer_kernels();
    Sampler sampler(1);
    for (int64_t rows = 1; rows <= 2 * kernels.tile_rows + 1; ++rows) {
        for (int64_t border = kernels.lanes; border <= kernels.panel_width + kernels.lanes; border += kernels.lanes) {
            check_bytes(sampler, {.input = dense({rows, sampler.between(1, 19)}), .filters = sampler.near({border})});
        }
    }
}

TEST(ByteProduct, IsExactForLongSumsAndManyRows) {
    Sampler sampler(2);
    check_bytes(sampler, {.input = dense({3, 4096}), .filters = 20});
    check_bytes(sampler, {.input = dense({301, 24}), .filters = 37});
}

// These are large enough for AMX, where the processor has it.
TEST(ByteProduct, HandlesEveryRemainderOfTilesOfSixteen) {
    Sampler sampler(9);
    for (int trial = 0; trial < 30; ++trial) {
        check_bytes(sampler,
                    {.input = dense({sampler.near({9, 16, 32, 48, 96, 112}), sampler.near({33, 64, 128, 150})}),
                     .filters = sampler.near({18, 32, 48, 64, 80})});
    }
    check_bytes(sampler, {.input = dense({600, 70}), .filters = 70});
    check_bytes(sampler, {.input = dense({20, 260}), .filters = 400});
}

TEST(ByteConvolution, GathersWindowsOfManyChannels) {
    Sampler sampler(10);
    for (const int64_t channels : {3, 8, 20, 64}) {
        for (const int64_t groups : {1, 2}) {
            const Window window = square_window(sampler.between(7, 12), 3, sampler.between(1, 2));
            const Shape input = sizes_of(window, &WindowAxis::input_size, {2, groups * channels});
            check_bytes(sampler, {channels_last(input), window, groups * sampler.near({20, 70}), groups});
        }
    }
}

TEST(ByteConvolution, MatchesTheDefinitionForAnyWindow) {
    Sampler sampler(3);
    for (int trial = 0; trial < 40; ++trial) {
        const Window window = sample_window(sampler, sampler.between(1, 3));
        const int64_t groups = sampler.one_of({1, 1, 3});
        const Shape input =
            sizes_of(window, &WindowAxis::input_size, {sampler.between(1, 2), groups * sampler.one_of({1, 3, 4, 8})});
        check_bytes(sampler, {sampler.coin() ? channels_last(input) : sampler.permuted(input), window,
                              groups * sampler.near({2, 16}), groups});
    }
}

TEST(DepthwiseByteConvolution, MatchesTheDefinitionForAnyWindow) {
    Sampler sampler(4);
    for (int trial = 0; trial < 30; ++trial) {
        const Window window = trial == 0 ? square_window(40, 3, 1) : sample_window(sampler, sampler.between(1, 2));
        const int64_t channels = sampler.near({2, 8, 16, 40});
        check_bytes(
            sampler,
            {channels_last(sizes_of(window, &WindowAxis::input_size, {1, channels})), window, channels, channels},
            true);
    }
}

TEST(DepthwiseByteConvolution, SlidesWindowsOfEveryUsualSize) {
    Sampler sampler(8);
    for (const Window& window : sliding_windows(sampler)) {
        const int64_t channels = sampler.near({8, 16, 33});
        check_bytes(
            sampler,
            {channels_last(sizes_of(window, &WindowAxis::input_size, {2, channels})), window, channels, channels},
            true);
    }
}

TEST(BytePooling, FindsTheLargestCode) {
    Sampler sampler(5);
    ThreadPool pool(2);
    for (int trial = 0; trial < 20; ++trial) {
        const Window window = sample_window(sampler, 2);
        const int64_t channels = sampler.near({2, 32, 64, 100});
        const Codes input(sampler, channels_last(sizes_of(window, &WindowAxis::input_size, {1, channels})));
        const TapTable table(window);
        std::vector<std::uint8_t> output(channels * table.output_pixels);
        const Pooling pooling(PoolingKind::kMaximum, input.geometry, window, pool.thread_count());
        pooling.run(input.bytes.data(), output.data(), GuardedArray::scratch(pooling.scratch_size()).bytes(), pool);
        for (int64_t index = 0; index < std::ssize(output); ++index) {
            double largest = -input.flip();
            table.for_each_tap(input, index % channels, index / channels,
                               [&](int64_t, double x) { largest = std::max(largest, x); });
            ASSERT_EQ(input.number(output[index]), largest);
        }
    }
}

TEST(ByteArithmetic, RoundsTheResultOfTheRealNumbers) {
    Sampler sampler(6);
    for (int trial = 0; trial < 20; ++trial) {
        const int64_t count = sampler.near({1, 16, 100});
        const std::array operands{Codes(sampler, dense({count})), Codes(sampler, dense({count})),
                                  Codes(sampler, dense({count}))};
        std::array<ByteCoding, 3> codings;
        std::ranges::transform(operands, codings.begin(), [&](const Codes& codes) {
            return ByteCoding{(2 + sampler.real()) / 100, static_cast<std::int32_t>(sampler.between(0, 255)),
                              codes.flip() != 0};
        });
        const BinaryKind kind = sampler.one_of({BinaryKind::kAdd, BinaryKind::kMultiply});
        std::vector<std::uint8_t> output(count);
        integer_kernels().combine_bytes(kind, codings, operands[0].bytes.data(), operands[1].bytes.data(),
                                        output.data(), count);
        for (int64_t index = 0; index < count; ++index) {
            const auto real = [&](size_t side) {
                const int64_t code = operands[side][index] + operands[side].flip();
                return static_cast<double>(code - codings[side].unsigned_zero_point) * codings[side].scale;
            };
            const double units = (kind == BinaryKind::kAdd ? real(0) + real(1) : real(0) * real(1)) / codings[2].scale;
            ASSERT_NEAR(output[index] ^ operands[2].flip(),
                        std::clamp(units + codings[2].unsigned_zero_point, 0.0, 255.0), 0.501);
        }
    }
}

}  // namespace
}  // namespace sardonyx::cpu
