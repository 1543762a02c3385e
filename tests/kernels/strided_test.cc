// The kernels that take tensors of any strides.

#include <limits>

#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/movement/assembly.h"
#include "kernels/cpu/reduce/reduction.h"
#include "tests/kernels/guarded_array.h"
#include "tests/kernels/reference.h"

namespace sardonyx::cpu {
namespace {

/// Shapes with one long axis. The last is large enough to be shared among threads.
std::vector<Shape> sample_shapes(Sampler& sampler) {
    std::vector<Shape> shapes(40);
    for (Shape& shape : shapes) {
        for (int64_t axes = sampler.between(0, 3); axes > 0; --axes) {
            shape.push_back(sampler.between(1, 3));
        }
        const int64_t position = sampler.between(0, std::ssize(shape));
        shape.insert(position, sampler.near({1, 8, 16, 64, kBlockLength}));
    }
    shapes.push_back({3, 131, 130});
    return shapes;
}

std::vector<double> widened(const std::vector<float>& values) {
    return {values.begin(), values.end()};
}

float naive_binary(BinaryKind kind, float left, float right) {
    switch (kind) {
        case BinaryKind::kAdd:
            return left + right;
        case BinaryKind::kSubtract:
            return left - right;
        case BinaryKind::kMultiply:
            return left * right;
        case BinaryKind::kDivide:
            return left / right;
        default:
            return std::isnan(right) || (kind == BinaryKind::kMin ? right < left : right > left) ? right : left;
    }
}

TEST(Elementwise, BroadcastsIntoAnyLayoutAndInPlace) {
    Sampler sampler(1);
    for (const Shape& shape : sample_shapes(sampler)) {
        SCOPED_TRACE(to_string(shape));
        const BinaryKind kind = sampler.one_of({BinaryKind::kAdd, BinaryKind::kSubtract, BinaryKind::kMultiply,
                                                BinaryKind::kDivide, BinaryKind::kMin, BinaryKind::kMax});
        const Geometry result = sampler.permuted(shape);
        const bool in_place = sampler.coin();
        const GuardedArray left(in_place ? result : sampler.strided(sampler.shrunk(shape)), sampler);
        const GuardedArray right(sampler.strided(sampler.shrunk(shape).from(sampler.between(0, 1))), sampler);
        for (const GuardedArray* operand : {&left, &right}) {
            for (int64_t index = 5; index < operand->size(); index += 37) {
                (*operand)[index] = std::numeric_limits<float>::quiet_NaN();
            }
        }

        std::vector<double> expected(result.element_count());
        std::ranges::transform(left.broadcast_to(shape), right.broadcast_to(shape), expected.begin(),
                               [&](float first, float second) { return naive_binary(kind, first, second); });
        const Elementwise elementwise(binary_rows(kind, result.type), std::array{left.geometry(), right.geometry()},
                                      result);
        expect_result(expected, 0, [&](ThreadPool& pool) {
            const GuardedArray output(result);
            if (in_place) {
                output.copy_from(left);
            }
            const std::array<const void*, 2> inputs{in_place ? output.data() : left.data(), right.data()};
            elementwise.run(inputs, output.data(), pool);
            return output.elements();
        });
    }
}

std::vector<double> naive_reduction(ReductionKind kind, const GuardedArray& input, std::bitset<kMaxRank> axes) {
    const Shape& shape = input.geometry().shape;
    Shape kept = shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        kept[axis] = axes[axis] ? 1 : shape[axis];
    }
    const Geometry destinations = dense(kept).broadcast_to(shape);
    std::vector<std::vector<double>> groups(element_count(kept));
    for (int64_t index = 0; index < input.size(); ++index) {
        groups[destinations.offset_of(index)].push_back(input[index]);
    }
    std::vector<double> results;
    for (const std::vector<double>& group : groups) {
        if (kind == ReductionKind::kMin || kind == ReductionKind::kMax) {
            results.push_back(kind == ReductionKind::kMin ? std::ranges::min(group) : std::ranges::max(group));
        } else if (kind == ReductionKind::kProduct) {
            results.push_back(std::accumulate(group.begin(), group.end(), 1.0, std::multiplies()));
        } else {
            const double sum = std::accumulate(group.begin(), group.end(), 0.0);
            results.push_back(kind == ReductionKind::kMean ? sum / static_cast<double>(group.size()) : sum);
        }
    }
    return results;
}

TEST(Reduction, CombinesAnyAxes) {
    Sampler sampler(2);
    for (const Shape& shape : sample_shapes(sampler)) {
        const GuardedArray input(sampler.strided(shape), sampler);
        for (const ReductionKind kind : {ReductionKind::kSum, ReductionKind::kMean, ReductionKind::kProduct,
                                         ReductionKind::kMin, ReductionKind::kMax}) {
            const std::bitset<kMaxRank> axes(sampler.between(0, (1 << shape.size()) - 1));
            SCOPED_TRACE(to_string(shape) + " over the axis bits " + axes.to_string());
            const std::vector<double> expected = naive_reduction(kind, input, axes);
            expect_result(expected, 2e-5, [&](ThreadPool& pool) {
                const GuardedArray output(dense({std::ssize(expected)}));
                Reduction(kind, input.geometry(), axes).run(input.data(), output.data(), pool);
                return output.elements();
            });
        }
    }
}

TEST(StridedCopy, CopiesBetweenAnyStrides) {
    Sampler sampler(3);
    for (const Shape& shape : sample_shapes(sampler)) {
        SCOPED_TRACE(to_string(shape));
        const GuardedArray source(sampler.strided(sampler.coin() ? shape : sampler.shrunk(shape)), sampler);
        const Geometry result = sampler.strided(shape);
        expect_result(widened(source.broadcast_to(shape)), 0, [&](ThreadPool& pool) {
            const GuardedArray output(result);
            StridedCopy(source.geometry().broadcast_to(shape), result).run(source.data(), output.data(), pool);
            return output.elements();
        });
    }
}

template <typename T>
void check_transposition(ElementType type, const Shape& shape) {
    std::vector<T> source(element_count(shape));
    std::iota(source.begin(), source.end(), T{1});
    const Geometry transposed = Geometry::dense(type, shape, Layout::with_innermost(0, 2));
    std::vector<T> expected(source.size());
    for (int64_t index = 0; index < std::ssize(source); ++index) {
        expected[transposed.offset_of(index)] = source[index];
    }
    ThreadPool pool(2);
    std::vector<T> output(source.size());
    StridedCopy(Geometry::dense(type, shape), transposed).run(source.data(), output.data(), pool);
    EXPECT_EQ(output, expected) << to_string(shape);
}

TEST(StridedCopy, TransposesElementsOfEverySize) {
    for (const Shape& shape : {Shape{67, 35}, Shape{16, 64}, Shape{3, 1500}, Shape{1500, 3}, Shape{9, 6}}) {
        check_transposition<std::uint8_t>(ElementType::kUInt8, shape);
        check_transposition<std::uint16_t>(ElementType::kUInt16, shape);
        check_transposition<std::uint32_t>(ElementType::kUInt32, shape);
        check_transposition<std::uint64_t>(ElementType::kUInt64, shape);
    }
}

void check_assembly(const Assembly& assembly, const std::vector<const void*>& inputs, const Geometry& result,
                    const std::vector<double>& expected) {
    expect_result(expected, 0, [&](ThreadPool& pool) {
        const GuardedArray output(result);
        assembly.run(inputs, output.data(), pool);
        return output.elements();
    });
}

TEST(Assembly, ConcatenatesAlongAnyAxis) {
    Sampler sampler(4);
    for (Shape shape : sample_shapes(sampler)) {
        const size_t axis = sampler.between(0, std::ssize(shape) - 1);
        const GuardedArray first(sampler.strided(shape), sampler);
        shape[axis] = sampler.between(0, 3);
        const GuardedArray second(sampler.strided(shape), sampler);
        shape[axis] += first.geometry().shape[axis];
        SCOPED_TRACE(to_string(shape));

        std::vector<double> expected;
        const int64_t outer = element_count(shape.slice(0, axis));
        for (int64_t slice = 0; slice < outer; ++slice) {
            for (const GuardedArray* part : {&first, &second}) {
                const int64_t length = part->size() / outer;
                for (int64_t index = 0; index < length; ++index) {
                    expected.push_back((*part)[slice * length + index]);
                }
            }
        }
        const Geometry result = sampler.strided(shape);
        check_assembly(Assembly::concatenation(std::array{first.geometry(), second.geometry()}, result, axis),
                       {first.data(), second.data()}, result, expected);
    }
}

constexpr float kPadConstant = 7;

/// Moves a position into [0, size), unless the mode is the constant one.
int64_t folded(int64_t position, int64_t size, PadMode mode) {
    if (mode == PadMode::kConstant) {
        return position;
    }
    if (mode == PadMode::kEdge || size == 1) {
        return std::clamp<int64_t>(position, 0, size - 1);
    }
    const int64_t period = mode == PadMode::kWrap ? size : 2 * (size - 1);
    const int64_t phase = (position % period + period) % period;
    return phase < size ? phase : period - phase;
}

/// Negative amounts crop first, and what is left is padded.
std::vector<double> naive_padding(const GuardedArray& input, const Shape& result, const Shape& before, PadMode mode) {
    const Shape& shape = input.geometry().shape;
    std::vector<double> elements(element_count(result));
    for (int64_t index = 0; index < std::ssize(elements); ++index) {
        const Shape at = coordinates_of(index, result);
        int64_t source = 0;
        bool is_inside = true;
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            const int64_t cropped = std::max<int64_t>(-before[axis], 0);
            const int64_t kept = std::min(shape[axis], result[axis] - before[axis]) - cropped;
            const int64_t position = folded(at[axis] - before[axis] - cropped, kept, mode);
            is_inside = is_inside && position >= 0 && position < kept;
            source = source * shape[axis] + cropped + position;
        }
        elements[index] = is_inside ? input[source] : kPadConstant;
    }
    return elements;
}

TEST(Assembly, PadsAndCropsInEveryMode) {
    Sampler sampler(5);
    for (const PadMode mode : {PadMode::kConstant, PadMode::kEdge, PadMode::kReflect, PadMode::kWrap}) {
        for (int trial = 0; trial < 24; ++trial) {
            Shape shape;
            Shape before;
            Shape padded;
            for (int axis = 0; axis <= trial % 3; ++axis) {
                shape.push_back(sampler.between(1, 5));
                const int64_t least = shape.back() >= 3 ? -1 : 0;
                before.push_back(sampler.between(least, 6));
                padded.push_back(before.back() + shape.back() + sampler.between(least, 6));
            }
            SCOPED_TRACE(to_string(shape) + " to " + to_string(padded) + " after " + to_string(before));
            const GuardedArray input(sampler.strided(shape), sampler);
            const Geometry result = sampler.strided(padded);
            check_assembly(Assembly::padding(input.geometry(), result, before, mode), {input.data(), &kPadConstant},
                           result, naive_padding(input, padded, before, mode));
        }
    }
}

TEST(Assembly, Tiles) {
    Sampler sampler(6);
    const GuardedArray input(sampler.strided({2, 1, 3}), sampler);
    const Geometry result = dense({10, 3, 21});
    check_assembly(Assembly::tiling(input.geometry(), result), {input.data()}, result,
                   naive_padding(input, result.shape, Shape(3), PadMode::kWrap));
}

}  // namespace
}  // namespace sardonyx::cpu
