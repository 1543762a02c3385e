#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sardonyx/element_type.h"
#include "sardonyx/environment.h"
#include "sardonyx/export.h"
#include "sardonyx/session_options.h"
#include "sardonyx/value.h"

namespace sardonyx {

/// One axis of a declared shape: a fixed size, a name such as `batch`, or neither.
struct Dimension {
    std::optional<std::int64_t> size;
    std::string name;
};

/// An input or output as the model declares it.
struct ValueInfo {
    std::string name;
    std::string type;                                    ///< As ONNX writes it, such as `tensor(float)`.
    ElementType element_type = ElementType::kUndefined;  ///< Of a tensor; undefined for other kinds of value.
    std::optional<std::vector<Dimension>> shape;         ///< Absent when not even the rank is declared.
};

/// A model that is ready to run. It never changes, so any number of threads may run it at once. Copies refer to the
/// same session. Once it is made, it no longer needs the file or the bytes that it came from.
class SARDONYX_API Session {
public:
    explicit Session(const std::filesystem::path& model, const SessionOptions& options = {},
                     const Environment& environment = Environment::default_environment());

    /// A model with external data has to be loaded from a path.
    explicit Session(std::span<const std::byte> model, const SessionOptions& options = {},
                     const Environment& environment = Environment::default_environment());

    Session(const Session&) = default;
    Session& operator=(const Session&) = default;
    ~Session() = default;

    /// The inputs that every run needs.
    [[nodiscard]] const std::vector<ValueInfo>& inputs() const noexcept;

    /// The inputs that have a default in the model, which a run may replace.
    [[nodiscard]] const std::vector<ValueInfo>& overridable_initializers() const noexcept;

    /// Every initializer of the main graph as the file declares it, by name. Optimising may have merged or removed it.
    [[nodiscard]] const std::vector<ValueInfo>& initializers() const noexcept;

    [[nodiscard]] const std::vector<ValueInfo>& outputs() const noexcept;

    /// Returns the named outputs in the order given, or all of them in the model's order. Inputs are read in place
    /// and never changed. Each output is new memory that belongs to the caller.
    [[nodiscard]] std::vector<Value> run(const std::vector<NamedValue>& inputs,
                                         const std::vector<std::string>& output_names = {}) const;

private:
    class State;

    std::shared_ptr<const State> state_;
};

}  // namespace sardonyx
