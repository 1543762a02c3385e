#pragma once

#include <cstdint>
#include <span>

namespace sardonyx::host_form {

/// Adds exact products to a sum as Ampere's tensor cores do, which are the least accurate that are supported. They
/// take 8 products at a time, or 4 of TF32. Those and the sum are cut off 24 bits below the leading bit of the largest,
/// and their total is rounded towards zero.
float add_on_tensor_cores(float sum, std::span<const double> products, bool is_tf32);

enum class Factors : std::uint8_t { kFloat16, kBFloat16, kTf32, kInt8 };

// As `load_matrices` and `mma`, for the running thread.
void load_matrices(std::uint32_t* to, const void* row, bool is_transposed);
void multiply(Factors factors, void* sums, const std::uint32_t* left, std::uint32_t right_low,
              std::uint32_t right_high);

}  // namespace sardonyx::host_form
