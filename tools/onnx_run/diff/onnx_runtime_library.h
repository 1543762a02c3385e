#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace onnx_run {

/// The user's own ONNX Runtime, which is called by the names of its C functions. It stays loaded.
class OnnxRuntimeLibrary {
public:
    using Object = std::unique_ptr<void, void (*)(void*)>;

    /// `location` is the library's path, or `onnxruntime` for that of Python's package or else of the system.
    explicit OnnxRuntimeLibrary(const std::string& location);

    [[nodiscard]] const std::string& version() const { return version_; }

    /// For a function that returns a status, and throws its message. The arguments must have the ABI's very types.
    template <typename... Arguments>
    void call(std::string_view name, Arguments... arguments) const {
        check(function<void*, Arguments...>(name)(arguments...));
    }

    /// The same, where a pointer to the result comes last.
    template <typename Result, typename... Arguments>
    [[nodiscard]] Result get(std::string_view name, Arguments... arguments) const {
        Result result{};
        call(name, arguments..., &result);
        return result;
    }

    /// `kind` is the rest of the name of the function that releases the object.
    [[nodiscard]] Object own(std::string_view kind, void* object) const {
        return {object, function<void, void*>("Release" + std::string(kind))};
    }

    template <typename... Arguments>
    [[nodiscard]] Object make(std::string_view kind, std::string_view name, Arguments... arguments) const {
        return own(kind, get<void*>(name, arguments...));
    }

private:
    using Slot = void (*)();

    template <typename Result, typename... Arguments>
    [[nodiscard]] std::add_pointer_t<Result(Arguments...)> function(std::string_view name) const {
        return reinterpret_cast<Result (*)(Arguments...)>(find(name));
    }

    [[nodiscard]] Slot find(std::string_view name) const;
    void check(void* status) const;

    const Slot* table_ = nullptr;
    std::string version_;
};

}  // namespace onnx_run
