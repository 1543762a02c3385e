// Operators that look the elements of a tensor up among keys, and those between maps and rows.

#include <memory>

#include "core/fail.h"
#include "graph/ops/ml/lookups.h"
#include "kernels/cpu/ml/key_index.h"
#include "kernels/cpu/ml/maps.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

/// The keys of a node. Copies share them.
class KeySearch {
public:
    explicit KeySearch(const KeyParameters& lookup)
        : index_(std::make_shared<KeyIndex>(lookup.keys)), must_find_(lookup.must_find) {}

    template <typename Key>
    void find_all(const Key* keys, int64_t count, int64_t* positions, ThreadPool& pool) const {
        constexpr int64_t kCyclesPerKey = 30;
        pool.parallel_for(count, kCyclesPerKey, [&](WorkRange range) {
            for (int64_t element = range.begin; element < range.end; ++element) {
                positions[element] = index_->find(keys[element]);
                require(!must_find_ || positions[element] != index_->absent(), "'{}' is not among the categories",
                        keys[element]);
            }
        });
    }

private:
    std::shared_ptr<const KeyIndex> index_;
    bool must_find_;
};

template <typename Key>
Kernel number_search_kernel(const KeySearch& search) {
    return {{kRowMajor}, kRowMajor, [search](const Signature& signature) {
                return Routine{[search, count = signature.output.element_count()](const Operands& operands) {
                    search.find_all(operands.input<Key>(0), count, operands.result<int64_t>(), operands.pool);
                }};
            }};
}

Kernel bind_find_numbers(const Node& node) {
    const KeySearch search(node.parameters.as<KeyParameters>());
    return is_float(data_type_of(node)) ? number_search_kernel<double>(search) : number_search_kernel<int64_t>(search);
}

Kernel bind_find_strings(const Node& node) {
    return {.compute = [search = KeySearch(node.parameters.as<KeyParameters>())](std::span<const Value> inputs,
                                                                                 ThreadPool& pool) {
        const std::span<const std::string> keys = inputs[0].tensor().values<std::string>();
        Tensor positions = Tensor::uninitialized(ElementType::kInt64, inputs[0].tensor().shape());
        search.find_all(keys.data(), std::ssize(keys), positions.mutable_values<int64_t>().data(), pool);
        return std::vector<Value>{positions};
    }};
}

template <Value (*kFunction)(const Value&, const Tensor& keys)>
Kernel bind_with_keys(const Node& node) {
    return {.compute = [keys = node.parameters.as<KeyParameters>().keys](std::span<const Value> inputs, ThreadPool&) {
        return std::vector{kFunction(inputs[0], keys)};
    }};
}

Kernel bind_cast_map(const Node& node) {
    return {.compute = [cast = node.parameters.as<CastMapParameters>()](std::span<const Value> inputs, ThreadPool&) {
        return std::vector{cast_map(inputs[0], cast.to, cast.length)};
    }};
}

}  // namespace

std::vector<KernelEntry> ml_lookup_entries() {
    return {
        {"FindNumbers", bind_find_numbers},   {"FindStrings", bind_find_strings},
        {"CastMap", bind_cast_map},           {"DictVectorizer", bind_with_keys<vectorize_map>},
        {"ZipMap", bind_with_keys<zip_rows>},
    };
}

}  // namespace sardonyx::cpu
