#include "kernels/cuda/conv/convolution.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/conv/algorithms.h"
#include "kernels/cuda/gemm/split_product.h"
#include "kernels/cuda/implicit_gemm/split_convolution.h"
#include "kernels/cuda/movement/movement.h"

namespace sardonyx::cuda {
namespace {

constexpr int64_t kMaxStemChannels = 4;
constexpr int64_t kManyFilters = 256;
constexpr int64_t kWideProduct = 512;
constexpr int64_t kManyRows = 1024;

/// The libraries are slow in 16 bits unless rows are a multiple of this.
constexpr int64_t kPackOfHalves = 8;

/// Beyond so many terms in all, the reuse in a library's tiles pays.
constexpr int64_t kMaxDotTerms = 1 << 22;

/// The largest matrix of overlapping windows, in elements.
constexpr int64_t kMaxWindowMatrix = 1 << 28;

/// Up to these depths a product waits for memory, and saving a pass matters more than a library's faster arithmetic.
bool gains_by_fusing(ElementType type, int64_t depth, const Epilogue& epilogue) {
    return epilogue.activation.kind != UnaryKind::kIdentity && depth <= (type == ElementType::kFloat32 ? 64 : 192);
}

struct Problem {
    const ConvolutionEngines& engines;
    ConvolutionShape shape;
    Weights weights;
    const Epilogue& epilogue;
    const Geometry& output;

    [[nodiscard]] ElementType type() const { return output.type; }
    [[nodiscard]] FilterKind kind() const { return filter_kind(shape.groups, shape.group_channels()); }
    [[nodiscard]] int64_t depth() const { return shape.group_channels() * shape.tap_count(); }
    [[nodiscard]] int64_t pixels() const { return element_count(shape.output_shape()) / shape.filters; }

    template <typename Condition>
    [[nodiscard]] bool on_every_axis(const Condition& condition) const {
        return std::ranges::all_of(shape.window, condition);
    }

    [[nodiscard]] std::optional<Job> with_epilogue(ProductPlanner plan) const {
        return plan_with_epilogue(shape.channels_last_output(type()), epilogue, output, plan);
    }
};

/// Nothing if it does not suit the problem, or if its library declines.
using Algorithm = std::optional<Job> (*)(const Problem&);

/// Unless an operand lies as `wanted` already, the job gets a copy that does.
std::optional<Job> reading_as(std::optional<Job> job, size_t index, const Geometry& given, const Geometry& wanted) {
    if (!job || given.element_count() == 0 || same_placement(given, wanted)) {
        return job;
    }
    return with_prepared_input(std::move(*job), index, strided_copy(given, wanted), wanted.byte_size());
}

Geometry with_innermost(const Geometry& tensor, size_t axis) {
    return Geometry::dense(tensor.type, tensor.shape, Layout::with_innermost(axis, tensor.rank()));
}

/// Runs an algorithm on a channels-last input, and on weights with the given axis innermost.
std::optional<Job> rearranged(const Problem& given, size_t weight_axis, Algorithm algorithm) {
    Problem problem = given;
    problem.shape.input = with_innermost(given.shape.input, 1);
    problem.weights = {with_innermost(given.weights.geometry, weight_axis)};
    std::optional<Job> job = reading_as(algorithm(problem), 0, given.shape.input, problem.shape.input);
    return reading_as(std::move(job), 1, given.weights.geometry, problem.weights.geometry);
}

/// Runs an algorithm on a channels-last copy of the input that has the padding in it.
std::optional<Job> padded_first(const Problem& given, Algorithm algorithm) {
    const Geometry& input = given.shape.input;
    Problem problem = given;
    for (WindowAxis& axis : problem.shape.window) {
        axis.input_size += std::exchange(axis.pad_begin, 0) + std::exchange(axis.pad_end, 0);
    }
    const Geometry& padded = problem.shape.input =
        Geometry::dense(input.type, given.shape.padded_shape(), Layout::channels_last(input.rank()));
    std::optional<Job> job = algorithm(problem);
    if (!job) {
        return std::nullopt;
    }
    return with_prepared_input(std::move(*job), 0, pad(input, padded, given.shape.padding_before(), PadMode::kConstant),
                               padded.byte_size());
}

/// A view of an input without padding as [image, outputs..., depth...], with the depth in the order of the weights.
Geometry windows_of(const Problem& problem) {
    const Geometry& input = problem.shape.input;
    Geometry windows = input.without_axis(1);
    Geometry filters{input.type, problem.weights.geometry.shape, input.strides};
    for (size_t index = 0; index < problem.shape.window.size(); ++index) {
        const WindowAxis& axis = problem.shape.window[index];
        windows.shape[index + 1] = axis.output_size;
        windows.strides[index + 1] *= axis.output_size > 1 ? axis.stride : 1;
        filters.strides[index + 2] *= axis.dilation;
    }
    const Geometry depth =
        problem.weights.geometry.is_dense() ? filters : filters.in_order_of(Layout::channels_last(input.rank()));
    windows.shape.append(depth.shape.from(1));
    windows.strides.append(depth.strides.from(1));
    return windows;
}

/// Gathers each window into a row of a matrix, unless it is one already, and multiplies that with the filters.
std::optional<Job> multiply_windows(const Problem& problem) {
    if (problem.shape.groups != 1 || problem.shape.is_padded() || problem.shape.input.element_count() == 0) {
        return std::nullopt;
    }
    const Geometry rows = Geometry::dense(problem.type(), {1, problem.pixels(), problem.depth()});
    const Geometry filters =
        Geometry::dense(problem.type(), {1, problem.shape.filters, problem.depth()}).transposed(Shape{0, 2, 1});
    std::optional<Job> job = problem.with_epilogue([&](const Epilogue& fused) {
        Blas& blas = problem.engines.blas;
        std::optional<Job> in_pieces;
        if (problem.type() == ElementType::kFloat32) {
            in_pieces = multiply_in_pieces(blas, rows.without_axis(0), filters.without_axis(0), fused, nullptr);
        }
        return in_pieces ? in_pieces : blas.plan(rows, filters, fused);
    });
    const Geometry windows = windows_of(problem);
    return reading_as(std::move(job), 0, windows, Geometry::dense(problem.type(), windows.shape));
}

/// Such a product is too small for a library's tiles, and its activation would be a further launch.
std::optional<Job> single_pixels(const Problem& given) {
    const ConvolutionShape& shape = given.shape;
    const bool is_dot = shape.groups == 1 && !shape.is_padded() && given.on_every_axis([](const WindowAxis& axis) {
        return axis.input_size == 1 && axis.taps == 1;
    });
    if (!is_dot || given.depth() > kMaxDotTerms / (given.pixels() * shape.filters)) {
        return std::nullopt;
    }
    return rearranged(given, 1, [](const Problem& problem) {
        return problem.with_epilogue(
            [&](const Epilogue& fused) { return std::optional(convolve_single_pixels(problem.shape, fused)); });
    });
}

/// A stem with so many filters that the matrix of its windows is small beside its output.
std::optional<Job> wide_stem(const Problem& problem) {
    const bool is_wide = problem.shape.filters >= std::max(kManyFilters, problem.depth());
    const bool suits = problem.kind() == FilterKind::kStem && is_wide && problem.depth() % kPackOfHalves == 0;
    return suits ? multiply_windows(problem) : std::nullopt;
}

/// The libraries would need a stem's input in another layout, and a further pass for an activation.
std::optional<Job> shallow(const Problem& problem) {
    if (problem.kind() != FilterKind::kStem && !gains_by_fusing(problem.type(), problem.depth(), problem.epilogue)) {
        return std::nullopt;
    }
    return problem.with_epilogue([&](const Epilogue& fused) {
        return convolve_shallow(problem.shape, problem.weights, fused, problem.engines.device);
    });
}

std::optional<Job> depthwise(const Problem& given) {
    if (given.kind() != FilterKind::kDepthwise) {
        return std::nullopt;
    }
    return rearranged(given, 0, [](const Problem& problem) {
        return problem.with_epilogue([&](const Epilogue& fused) {
            return std::optional(convolve_depthwise(problem.shape, fused, problem.engines.device));
        });
    });
}

/// Whether it is a product so wide that cuBLASLt's higher rate in pieces outweighs the passes that make them.
bool suits_split_product(const Problem& problem) {
    const ConvolutionShape& shape = problem.shape;
    const bool is_product = shape.groups == 1 && !shape.is_padded() && shape.tap_count() == 1 &&
                            problem.on_every_axis([](const WindowAxis& axis) { return axis.stride == 1; });
    return is_product && std::min(problem.depth(), shape.filters) >= kWideProduct &&
           problem.pixels() >= 2 * kWideProduct &&
           problem.engines.blas.split_policy().splits(problem.pixels(), problem.depth(), shape.filters, false);
}

/// float32 on tensor cores.
std::optional<Job> split_in_registers(const Problem& given) {
    using enum SplitPolicy::Mode;
    const SplitPolicy::Mode mode = given.engines.blas.split_policy().mode();
    const bool is_wanted = mode == kAlways || (mode == kWhereFaster && is_worth_splitting(given.shape));
    if (!is_wanted || !can_split(given.shape) || suits_split_product(given)) {
        return std::nullopt;
    }
    return rearranged(given, 1, [](const Problem& problem) {
        return problem.with_epilogue([&](const Epilogue& fused) {
            return std::optional(convolve_by_splitting(problem.shape, fused, problem.engines.device));
        });
    });
}

/// For windows that tile the input, as those of 1x1 filters do.
std::optional<Job> patches(const Problem& problem) {
    const bool tiles = problem.on_every_axis([](const WindowAxis& axis) { return axis.taps == axis.stride; });
    // cuDNN's tensor-core engines read whole packs of channels where they lie, which saves the gather.
    const bool suits_cudnn = problem.shape.tap_count() > 1 && problem.type() != ElementType::kFloat32 &&
                             problem.shape.group_channels() % kPackOfHalves == 0;
    return tiles && !suits_cudnn ? multiply_windows(problem) : std::nullopt;
}

std::optional<Job> on_cudnn(const Problem& given) {
    if (given.shape.input.element_count() == 0) {
        return std::nullopt;
    }
    // Few engines take padding that differs on the two sides.
    if (!given.on_every_axis([](const WindowAxis& axis) { return axis.pad_begin == axis.pad_end; })) {
        return padded_first(given, on_cudnn);
    }
    return rearranged(given, 1, [](const Problem& problem) {
        return problem.with_epilogue(
            [&](const Epilogue& fused) { return problem.engines.cudnn.plan(problem.shape, fused); });
    });
}

/// Where cuDNN has no engine.
std::optional<Job> matrix_of_windows(const Problem& problem) {
    const ConvolutionShape& shape = problem.shape;
    if (shape.input.element_count() == 0 || problem.pixels() > kMaxWindowMatrix / problem.depth()) {
        return std::nullopt;
    }
    if (!shape.is_padded()) {
        return multiply_windows(problem);
    }
    // Padding that is wider than the input could make the copy far larger than the matrix.
    const bool is_modest =
        problem.on_every_axis([](const WindowAxis& axis) { return axis.pad_begin + axis.pad_end <= axis.input_size; });
    return is_modest ? padded_first(problem, multiply_windows) : std::nullopt;
}

Job direct(const Problem& given) {
    const auto convolve_rearranged = [](const Problem& problem) {
        return problem.with_epilogue(
            [&](const Epilogue& fused) { return std::optional(convolve_directly(problem.shape, fused)); });
    };
    return rearranged(given, 1, convolve_rearranged).value();
}

}  // namespace

FilterKind filter_kind(int64_t groups, int64_t group_channels) {
    if (groups > 1) {
        return group_channels == 1 ? FilterKind::kDepthwise : FilterKind::kDense;
    }
    return group_channels <= kMaxStemChannels ? FilterKind::kStem : FilterKind::kDense;
}

Job convolve(const ConvolutionEngines& engines, const ConvolutionShape& shape, const Weights& weights,
             const Epilogue& epilogue, const Geometry& output) {
    const Problem problem{engines, shape, weights, epilogue, output};
    for (const Algorithm algorithm :
         {depthwise, single_pixels, wide_stem, shallow, split_in_registers, patches, on_cudnn, matrix_of_windows}) {
        if (std::optional<Job> job = algorithm(problem)) {
            return std::move(*job);
        }
    }
    return direct(problem);
}

std::optional<Job> multiply_shallow(const DeviceTraits& device, const Geometry& left, const Geometry& right,
                                    const Epilogue& epilogue, const Geometry& output) {
    if (right.rank() != 2 || right.element_count() == 0 || !gains_by_fusing(left.type, right.shape[0], epilogue)) {
        return std::nullopt;
    }
    const int64_t depth = right.shape[0];
    const int64_t columns = right.shape[1];
    const int64_t rows = left.element_count() / depth;
    const Geometry filters{right.type, {columns, depth, 1}, {right.strides[1], right.strides[0], 1}};
    const bool lies_plainly = left.is_dense() && (right.is_dense() || filters.is_dense()) && output.is_dense() &&
                              rows * columns == output.element_count() &&
                              (!epilogue.residual || same_placement(*epilogue.residual, output));
    if (rows < kManyRows || epilogue.gate || !lies_plainly) {
        return std::nullopt;
    }
    const ConvolutionShape shape{.input = Geometry::dense(left.type, {1, depth, rows}, Layout::channels_last(3)),
                                 .window = {WindowAxis{.input_size = rows, .output_size = rows}},
                                 .filters = columns};
    return convolve_shallow(shape, {filters}, epilogue, device);
}

}  // namespace sardonyx::cuda
