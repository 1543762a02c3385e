#pragma once

#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <random>

#include "core/tensor/geometry.h"

namespace sardonyx::cpu {

inline Geometry dense(const Shape& shape, const Layout& layout = {}) {
    return Geometry::dense(ElementType::kFloat32, shape, layout);
}

/// Draws the parts of one test case. A seed always gives the same case.
class Sampler {
public:
    explicit Sampler(int seed) : engine_(seed) {}

    /// Both ends are included.
    int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
    bool coin() { return between(0, 1) == 1; }

    /// Between -1 and 1.
    float real() { return static_cast<float>(between(-(1 << 23), 1 << 23)) * 0x1p-23F; }

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return std::data(choices)[between(0, std::ssize(choices) - 1)];
    }

    /// A positive size that is one of the borders, or one off.
    int64_t near(std::initializer_list<int64_t> borders) {
        const int64_t border = one_of(borders);
        return std::max<int64_t>(border + between(-1, 1), 1);
    }

    /// Dense, with the axes in any order.
    Geometry permuted(const Shape& shape) {
        Shape order(shape.size());
        std::iota(order.begin(), order.end(), 0);
        std::shuffle(order.begin(), order.end(), engine_);
        return dense(shape, Layout(order));
    }

    /// With the axes in any order, and some of them reversed or with gaps.
    Geometry strided(const Shape& shape) {
        Shape steps;
        Shape whole;
        for (const int64_t size : shape) {
            steps.push_back(one_of({1, 1, 1, -1, 2}));
            whole.push_back(size * std::abs(steps.back()));
        }
        Geometry geometry = permuted(whole);
        geometry.shape = shape;
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            geometry.strides[axis] *= steps[axis];
        }
        return geometry;
    }

    /// With the other axes in any order, and perhaps a gap after each row.
    Geometry with_contiguous_rows(const Shape& shape) {
        Geometry geometry = permuted(shape.slice(0, shape.size() - 1));
        const int64_t row_stride = shape.back() + one_of({0, 0, 3});
        for (int64_t& stride : geometry.strides) {
            stride *= row_stride;
        }
        geometry.shape.push_back(shape.back());
        geometry.strides.push_back(1);
        return geometry;
    }

    /// A shape that broadcasts to the given one.
    Shape shrunk(Shape shape) {
        for (int64_t& size : shape) {
            size = between(0, 2) == 0 ? 1 : size;
        }
        return shape;
    }

private:
    std::mt19937 engine_;
};

}  // namespace sardonyx::cpu
