// The ABI's container of options. Its functions return no status.

#include <map>

#include "bindings/ort_api/table.h"

namespace sardonyx::ort {
namespace {

class KeyValuePairs {
public:
    void add(const char* key, const char* value) {
        if (key != nullptr && *key != '\0' && value != nullptr) {
            entries_[key] = value;
            list_entries();
        }
    }

    void remove(const char* key) {
        if (key != nullptr) {
            entries_.erase(key);
            list_entries();
        }
    }

    const char* find(const char* key) const {
        const auto entry = entries_.find(key);
        return entry != entries_.end() ? entry->second.c_str() : nullptr;
    }

    [[nodiscard]] const std::vector<const char*>& keys() const { return keys_; }
    [[nodiscard]] const std::vector<const char*>& values() const { return values_; }

private:
    void list_entries() {
        keys_.clear();
        values_.clear();
        for (const auto& [key, value] : entries_) {
            keys_.push_back(key.c_str());
            values_.push_back(value.c_str());
        }
    }

    std::map<std::string, std::string> entries_;
    std::vector<const char*> keys_;
    std::vector<const char*> values_;
};

}  // namespace

void define_key_value_pairs(Table& api) {
    api.define_plain("CreateKeyValuePairs", [](KeyValuePairs** pairs) { *pairs = new KeyValuePairs; });
    api.define_release<KeyValuePairs>("ReleaseKeyValuePairs");
    api.define_plain("AddKeyValuePair",
                     [](KeyValuePairs* pairs, const char* key, const char* value) { pairs->add(key, value); });
    api.define_plain("RemoveKeyValuePair", [](KeyValuePairs* pairs, const char* key) { pairs->remove(key); });
    api.define_plain("GetKeyValue", [](const KeyValuePairs* pairs, const char* key) { return pairs->find(key); });
    api.define_plain("GetKeyValuePairs", [](const KeyValuePairs* pairs, const char* const** keys,
                                            const char* const** values, std::size_t* count) {
        *keys = pairs->keys().data();
        *values = pairs->values().data();
        *count = pairs->keys().size();
    });
}

}  // namespace sardonyx::ort
