#include "kernels/cpu/text/string_codes.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/fail.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/string_elements.h"

namespace sardonyx::cpu {

std::vector<Tensor> number_strings(std::span<const Tensor> tensors) {
    std::vector<Tensor> results;
    int64_t first = 1;
    for (const Tensor& tensor : tensors) {
        results.push_back(Tensor::uninitialized(ElementType::kInt64, tensor.shape()));
        const std::span<int64_t> codes = results.back().mutable_values<int64_t>();
        std::iota(codes.begin(), codes.end(), first);
        first += std::ssize(codes);
    }
    return results;
}

std::vector<Tensor> rank_strings(std::span<const Tensor> tensors) {
    constexpr int64_t kCyclesPerLookUp = 200;
    using Entry = std::pair<const std::string_view, int64_t>;
    std::unordered_map<std::string_view, int64_t, std::hash<std::string_view>, std::equal_to<>, CountedAllocator<Entry>>
        ranks{{"", 0}};
    CountedVector<std::string_view> distinct;
    CheckpointCounter counter;
    const auto rank_of = [&](std::string_view text) -> int64_t& {
        counter.add(kCyclesPerLookUp + std::ssize(text));
        return ranks[text];
    };
    for (const Tensor& tensor : tensors) {
        for (const std::string& text : tensor.values<std::string>()) {
            if (!text.empty() && std::exchange(rank_of(text), 1) == 0) {
                distinct.emplace_back(text);
            }
        }
    }
    std::ranges::sort(distinct, counter.counting(std::less<>()));
    Tensor pool(ElementType::kString, {std::ssize(distinct)});
    for (int64_t index = 0; index < std::ssize(distinct); ++index) {
        rank_of(distinct[index]) = index + 1;
        set_string(pool, index, distinct[index]);
    }

    std::vector<Tensor> results;
    for (const Tensor& tensor : tensors) {
        results.push_back(Tensor::uninitialized(ElementType::kInt64, tensor.shape()));
        std::ranges::transform(tensor.values<std::string>(), results.back().mutable_values<int64_t>().begin(), rank_of);
    }
    results.push_back(pool);
    return results;
}

Tensor look_up_strings(const Tensor& codes, std::span<const Tensor> pool) {
    std::vector<int64_t> first_codes{1};
    for (const Tensor& part : pool) {
        first_codes.push_back(first_codes.back() + static_cast<int64_t>(part.element_count()));
    }
    Tensor result(ElementType::kString, codes.shape());
    size_t index = 0;
    for (const int64_t code : codes.values<int64_t>()) {
        require(code >= 0 && code < first_codes.back(), "no string has the code {}", code);
        if (code != 0) {
            const auto part = std::ranges::upper_bound(first_codes, code) - first_codes.begin() - 1;
            set_string(result, index, pool[part].values<std::string>()[code - first_codes[part]]);
        }
        ++index;
    }
    return result;
}

}  // namespace sardonyx::cpu
