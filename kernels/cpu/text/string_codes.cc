#include "kernels/cpu/text/string_codes.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/fail.h"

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
    std::unordered_map<std::string_view, int64_t> ranks{{"", 0}};
    std::vector<std::string_view> distinct;
    for (const Tensor& tensor : tensors) {
        for (const std::string& text : tensor.values<std::string>()) {
            if (ranks.try_emplace(text).second) {
                distinct.emplace_back(text);
            }
        }
    }
    std::ranges::sort(distinct);
    for (int64_t index = 0; index < std::ssize(distinct); ++index) {
        ranks[distinct[index]] = index + 1;
    }

    std::vector<Tensor> results;
    for (const Tensor& tensor : tensors) {
        results.push_back(Tensor::uninitialized(ElementType::kInt64, tensor.shape()));
        std::ranges::transform(tensor.values<std::string>(), results.back().mutable_values<int64_t>().begin(),
                               [&](const std::string& text) { return ranks[text]; });
    }
    results.push_back(Tensor(ElementType::kString, {std::ssize(distinct)}));
    std::ranges::copy(distinct, results.back().mutable_values<std::string>().begin());
    return results;
}

Tensor look_up_strings(const Tensor& codes, std::span<const Tensor> pool) {
    std::vector<int64_t> first_codes{1};
    for (const Tensor& part : pool) {
        first_codes.push_back(first_codes.back() + static_cast<int64_t>(part.element_count()));
    }
    Tensor result(ElementType::kString, codes.shape());
    auto text = result.mutable_values<std::string>().begin();
    for (const int64_t code : codes.values<int64_t>()) {
        require(code >= 0 && code < first_codes.back(), "no string has the code {}", code);
        if (code != 0) {
            const auto part = std::ranges::upper_bound(first_codes, code) - first_codes.begin() - 1;
            *text = pool[part].values<std::string>()[code - first_codes[part]];
        }
        ++text;
    }
    return result;
}

}  // namespace sardonyx::cpu
