// The transforms of Winograd's F(2x2, 3x3), with vectors along the channels. They only add and subtract.

namespace sardonyx::cpu::HWY_NAMESPACE {

HWY_INLINE std::array<Vector, 4> spread(Vector first, Vector second, Vector third, Vector fourth) {
    return {first - third, second + third, third - second, second - fourth};
}

HWY_INLINE std::array<Vector, 2> gather(Vector first, Vector second, Vector third, Vector fourth) {
    return {first + (second + third), (second - third) - fourth};
}

inline void transform_patch(const WinogradPatch& given) {
    const WinogradPatch patch = given;
    for_each_vector(patch.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
        std::array<std::array<Vector, 4>, 4> rows;
        HWY_UNROLL(4)
        for (size_t row = 0; row < 4; ++row) {
            const auto pixel = [&](size_t column)
                                   HWY_ATTR { return load_first(patch.pixels[4 * row + column] + channel, lanes); };
            rows[row] = spread(pixel(0), pixel(1), pixel(2), pixel(3));
        }
        HWY_UNROLL(4)
        for (int64_t column = 0; column < 4; ++column) {
            const std::array<Vector, 4> points =
                spread(rows[0][column], rows[1][column], rows[2][column], rows[3][column]);
            HWY_UNROLL(4)
            for (int64_t row = 0; row < 4; ++row) {
                store_first(points[row], patch.points + (4 * row + column) * patch.point_stride + channel, lanes);
            }
        }
    });
}

inline void finish_square(const WinogradSquare& square) {
    for_each_vector(square.filters, [&](int64_t filter, auto lanes) HWY_ATTR {
        std::array<std::array<Vector, 2>, 4> rows;
        HWY_UNROLL(4)
        for (int64_t row = 0; row < 4; ++row) {
            const auto point = [&](int64_t column) HWY_ATTR {
                return load_first(square.points + (4 * row + column) * square.point_stride + filter, lanes);
            };
            rows[row] = gather(point(0), point(1), point(2), point(3));
        }
        const std::array<Vector, 2> left = gather(rows[0][0], rows[1][0], rows[2][0], rows[3][0]);
        const std::array<Vector, 2> right = gather(rows[0][1], rows[1][1], rows[2][1], rows[3][1]);
        std::array<Vector, 4> pixels{left[0], right[0], left[1], right[1]};
        const Vector bias = square.bias != nullptr ? load_first(square.bias + filter, lanes) : splat(0);
        HWY_UNROLL(4)
        for (size_t index = 0; index < 4; ++index) {
            pixels[index] += bias;
            if (square.residual != nullptr && square.offsets[index] >= 0) {
                pixels[index] += load_first(square.residual + square.offsets[index] + filter, lanes);
            }
        }
        apply_clamp(square.activation, pixels);
        HWY_UNROLL(4)
        for (size_t index = 0; index < 4; ++index) {
            if (square.offsets[index] >= 0) {
                store_first(pixels[index], square.output + square.offsets[index] + filter, lanes);
            }
        }
    });
    for (const int64_t offset : square.offsets) {
        if (offset >= 0 && !is_clamp(square.activation)) {
            apply_unary(square.activation, square.output + offset, square.output + offset, square.filters);
        }
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
