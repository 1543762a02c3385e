#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sardonyx/export.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

/// What a model takes and gives: a tensor, a sequence, a map or nothing. An optional that is present is the value
/// that it holds. Like `Tensor`, this is a handle. An accessor of the wrong kind throws.
class SARDONYX_API Value {
public:
    enum class Kind : std::uint8_t { kNone = 0, kTensor = 1, kSequence = 2, kMap = 3 };

    /// An empty optional.
    Value() = default;
    Value(const Tensor& tensor) : tensor_(tensor) {}

    static Value sequence(std::vector<Value> elements);

    /// A map from each element of the vector `keys` to the same element of the vector `values`.
    static Value map(const Tensor& keys, const Tensor& values);

    [[nodiscard]] Kind kind() const noexcept;
    [[nodiscard]] const Tensor& tensor() const;
    [[nodiscard]] std::span<const Value> elements() const;
    [[nodiscard]] const Tensor& map_keys() const;
    [[nodiscard]] const Tensor& map_values() const;

private:
    friend struct Sequences;
    struct Collection;

    void require_kind(Kind wanted) const;

    std::optional<Tensor> tensor_;
    std::shared_ptr<const Collection> collection_;
};

struct NamedValue {
    std::string name;
    Value value;
};

/// Reads a tensor from a NumPy `.npy` file or an ONNX `.pb` file. The name is the one in the file, which may be empty.
SARDONYX_API NamedValue load_value(const std::filesystem::path& path);

/// Reads a value of any kind. A `.pb` file does not say which kind it holds, so `type` does, written as in
/// `ValueInfo::type`. Throws if the value has another type.
SARDONYX_API NamedValue load_value(const std::filesystem::path& path, std::string_view type);

/// Writes a tensor as `.npy`, or any value as `.pb`, by the path's extension. If that fails, an earlier file stays
/// whole.
SARDONYX_API void save_value(const std::filesystem::path& path, const NamedValue& value);

}  // namespace sardonyx
