#pragma once

#include <cstddef>
#include <exception>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sardonyx/environment.h"
#include "sardonyx/export.h"
#include "sardonyx/io_binding.h"
#include "sardonyx/model_info.h"
#include "sardonyx/run_options.h"
#include "sardonyx/session_options.h"
#include "sardonyx/value.h"

namespace sardonyx {

/// Gets the outputs of a run, or else its error. It is called on a thread of the library, and what it throws is
/// dropped.
using RunCallback = std::function<void(std::vector<Value> outputs, std::exception_ptr error)>;

/// A model that is ready to run. Any number of threads may use it at once. Copies refer to the same session. Once it is
/// made, it no longer needs the file or the bytes that it came from.
class SARDONYX_API Session {
public:
    explicit Session(const std::filesystem::path& model, const SessionOptions& options = {},
                     const Environment& environment = Environment::default_environment());

    /// If the model has external data, the options must give its folder or its contents.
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
    [[nodiscard]] const ModelMetadata& metadata() const noexcept;

    /// In the order in which they were offered the nodes.
    [[nodiscard]] std::vector<std::string> providers() const;

    /// Every node that computes, those of subgraphs included. Views and arithmetic on shapes need no provider.
    [[nodiscard]] const std::vector<NodePlacement>& placement() const noexcept;

    /// Computes the named outputs and returns them in the order given, or all of them in the model's order. Inputs are
    /// read in place and never changed. Each output is new host memory that belongs to the caller.
    [[nodiscard]] std::vector<Value> run(const std::vector<NamedValue>& inputs,
                                         const std::vector<std::string>& output_names = {}) const;
    [[nodiscard]] std::vector<Value> run(const std::vector<NamedValue>& inputs,
                                         const std::vector<std::string>& output_names, const RunOptions& options) const;

    /// Computes the bound outputs.
    void run(IoBinding& binding) const;
    void run(IoBinding& binding, const RunOptions& options) const;

    /// Queues a run and returns at once. The run keeps the session alive. Memory that the inputs borrow must last until
    /// it ends.
    void run_async(std::vector<NamedValue> inputs, std::vector<std::string> output_names, const RunOptions& options,
                   RunCallback callback) const;
    [[nodiscard]] std::future<std::vector<Value>> run_async(std::vector<NamedValue> inputs,
                                                            std::vector<std::string> output_names = {},
                                                            const RunOptions& options = {}) const;

    /// Gives the system the working memory that no run is using.
    void release_memory() const;

    /// Records every node of the runs that start from now on. Throws if a profile is being recorded already.
    void start_profiling(const std::filesystem::path& path) const;

    /// Writes the profile as a Chrome trace and returns its path, which is empty if there is none. A session that is
    /// destroyed does the same.
    std::filesystem::path end_profiling() const;  // NOLINT(modernize-use-nodiscard)

private:
    friend class IoBinding;
    class State;

    std::shared_ptr<const State> state_;
};

}  // namespace sardonyx
