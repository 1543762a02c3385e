#include "kernels/cpu/ml/key_index.h"

#include <bit>
#include <cmath>
#include <limits>

#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"

namespace sardonyx::cpu {
namespace {

/// The same for both zeros, and for all NaNs.
int64_t identifying_bits(double key) {
    if (key == 0) {
        return 0;
    }
    return std::bit_cast<int64_t>(std::isnan(key) ? std::numeric_limits<double>::quiet_NaN() : key);
}

}  // namespace

KeyIndex::KeyIndex(const Tensor& keys) : keys_(keys) {
    int64_t position = 0;
    if (keys.type() == ElementType::kString) {
        for (const std::string& key : keys.values<std::string>()) {
            strings_[key] = position++;
        }
    } else if (is_float(keys.type())) {
        for (const double key : to_doubles(keys)) {
            numbers_[identifying_bits(key)] = position++;
        }
    } else {
        for (const int64_t key : to_integers(keys)) {
            numbers_[key] = position++;
        }
    }
}

int64_t KeyIndex::find(int64_t key) const {
    const auto entry = numbers_.find(key);
    return entry != numbers_.end() ? entry->second : absent();
}

int64_t KeyIndex::find(double key) const {
    return find(identifying_bits(key));
}

int64_t KeyIndex::find(std::string_view key) const {
    const auto entry = strings_.find(key);
    return entry != strings_.end() ? entry->second : absent();
}

}  // namespace sardonyx::cpu
