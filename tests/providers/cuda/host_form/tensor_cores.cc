#include "tests/providers/cuda/host_form/tensor_cores.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "tests/providers/cuda/host_form/threads.h"

namespace sardonyx::host_form {
namespace {

constexpr int kWordsPerLine = 8;

float add_group(float sum, std::span<const double> products) {
    double largest = std::fabs(sum);
    double exact = sum;
    for (const double product : products) {
        largest = std::max(largest, std::fabs(product));
        exact += product;
    }
    if (largest == 0 || !std::isfinite(exact)) {
        return static_cast<float>(exact);
    }
    constexpr std::uint64_t kExponent = std::uint64_t{0x7FF} << 52;
    const double unit = std::bit_cast<double>(std::bit_cast<std::uint64_t>(largest) & kExponent) * 0x1p-24;
    const double inverse = 1 / unit;
    auto units = static_cast<std::int64_t>(sum * inverse);
    for (const double product : products) {
        units += static_cast<std::int64_t>(product * inverse);
    }
    const double total = static_cast<double>(units) * unit;
    const auto nearest = static_cast<float>(total);
    const bool is_too_far = std::isfinite(nearest) && std::fabs(nearest) > std::fabs(total);
    return is_too_far ? std::bit_cast<float>(std::bit_cast<std::uint32_t>(nearest) - 1) : nearest;
}

template <typename Operands>
const Operands& operands_of(const Lanes& lanes, int lane) {
    if (lanes[lane] == nullptr) {
        throw KernelError("tensor cores need all lanes of the warp");
    }
    return *static_cast<const Operands*>(lanes[lane]);
}

struct MatrixLoad {
    std::uint32_t* to;
    const std::byte* row;
    bool is_transposed;
};

void exchange_matrices(const Lanes& lanes) {
    for (int lane = 0; lane < 32; ++lane) {
        const auto& own = operands_of<MatrixLoad>(lanes, lane);
        for (int matrix = 0; matrix < 4; ++matrix) {
            std::array<std::uint16_t, 2> pair{};
            for (int half = 0; half < 2; ++half) {
                const int along = lane % 4 * 2 + half;
                const int row = own.is_transposed ? along : lane / 4;
                const int column = own.is_transposed ? lane / 4 : along;
                std::memcpy(&pair[half], operands_of<MatrixLoad>(lanes, 8 * matrix + row).row + 2 * column, 2);
            }
            own.to[matrix] = std::bit_cast<std::uint32_t>(pair);
        }
    }
}

struct Fragments {
    Factors factors;
    void* sums;
    const std::uint32_t* left;
    std::array<std::uint32_t, 2> right;
};

int elements_per_word(Factors factors) {
    if (factors == Factors::kTf32) {
        return 1;
    }
    return factors == Factors::kFloat16 || factors == Factors::kBFloat16 ? 2 : 4;
}

double element_of(Factors factors, std::uint32_t word, int index) {
    switch (factors) {
        case Factors::kFloat16:
            return __half2float(__ushort_as_half(static_cast<std::uint16_t>(word >> (16 * index))));
        case Factors::kBFloat16:
            return std::bit_cast<float>(word >> (16 * index) << 16);
        case Factors::kTf32:
            return std::bit_cast<float>(word >> 13 << 13);
        default:
            return static_cast<std::int8_t>(word >> (8 * index));
    }
}

void exchange_products(const Lanes& lanes) {
    using Line = std::array<double, 4 * kWordsPerLine>;
    const Factors factors = operands_of<Fragments>(lanes, 0).factors;
    const int per_word = elements_per_word(factors);
    std::array<Line, 16> rows;
    std::array<Line, 8> columns;
    for (int lane = 0; lane < 32; ++lane) {
        const auto& own = operands_of<Fragments>(lanes, lane);
        for (int half = 0; half < 2; ++half) {
            for (int index = 0; index < per_word; ++index) {
                const int step = (lane % 4 + 4 * half) * per_word + index;
                rows[lane / 4][step] = element_of(factors, own.left[2 * half], index);
                rows[lane / 4 + 8][step] = element_of(factors, own.left[2 * half + 1], index);
                columns[lane / 4][step] = element_of(factors, own.right[half], index);
            }
        }
    }
    for (int lane = 0; lane < 32; ++lane) {
        void* const sums = operands_of<Fragments>(lanes, lane).sums;
        for (int slot = 0; slot < 4; ++slot) {
            Line storage;
            const std::span products(storage.data(), static_cast<size_t>(kWordsPerLine * per_word));
            std::ranges::transform(std::span(rows[lane / 4 + slot / 2 * 8]).first(products.size()),
                                   columns[lane % 4 * 2 + slot % 2], products.begin(), std::multiplies());
            if (per_word == 4) {
                const auto total = static_cast<std::int32_t>(std::reduce(products.begin(), products.end()));
                static_cast<std::uint32_t*>(sums)[slot] += static_cast<std::uint32_t>(total);
            } else {
                float& sum = static_cast<float*>(sums)[slot];
                sum = add_on_tensor_cores(sum, products, factors == Factors::kTf32);
            }
        }
    }
}

}  // namespace

float add_on_tensor_cores(float sum, std::span<const double> products, bool is_tf32) {
    const size_t group = is_tf32 ? 4 : 8;
    for (size_t first = 0; first < products.size(); first += group) {
        sum = add_group(sum, products.subspan(first, std::min(group, products.size() - first)));
    }
    return sum;
}

void load_matrices(std::uint32_t* to, const void* row, bool is_transposed) {
    require_shared_row(row);
    MatrixLoad own{to, static_cast<const std::byte*>(row), is_transposed};
    wait_for_warp(exchange_matrices, &own);
}

void multiply(Factors factors, void* sums, const std::uint32_t* left, std::uint32_t right_low,
              std::uint32_t right_high) {
    Fragments own{factors, sums, left, {right_low, right_high}};
    wait_for_warp(exchange_products, &own);
}

}  // namespace sardonyx::host_form
