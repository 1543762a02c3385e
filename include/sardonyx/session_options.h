#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sardonyx/export.h"
#include "sardonyx/logging.h"
#include "sardonyx/optimization_level.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

class CustomOperator;

/// Whether nodes that do not depend on each other run at the same time. Results are the same in every mode.
enum class ExecutionMode : std::uint8_t {
    kSequential = 0,
    kParallel = 1,
    kAuto = 2,  ///< Only where their costs say that it pays.
};

using ProviderOptions = std::map<std::string, std::string>;

/// How to build a session. The session takes a copy, so later changes do not reach it.
class SARDONYX_API SessionOptions {
public:
    SessionOptions();
    SessionOptions(const SessionOptions& other);
    SessionOptions& operator=(const SessionOptions& other);
    ~SessionOptions();

    /// The default is `kAll`.
    SessionOptions& set_optimization_level(OptimizationLevel level);

    /// Switches off one optimiser pass. An unknown name throws an error that lists the known ones.
    SessionOptions& disable_pass(std::string_view name);

    /// Has the session write its model there as it loads: plain ONNX, after the `kBasic` rewrites.
    SessionOptions& set_optimized_model_path(const std::filesystem::path& path);

    /// Fixes the size of the inputs' axes with this name, such as `batch`.
    SessionOptions& override_free_dimension(std::string_view name, std::int64_t size);

    /// The same for the axes with this denotation, such as `DATA_BATCH`.
    SessionOptions& override_free_dimension_by_denotation(std::string_view denotation, std::int64_t size);

    /// Makes a value of the main graph an output too, after the model's own. No fusion can then hide it.
    SessionOptions& add_output(std::string_view name);

    /// The default is `kAuto`.
    SessionOptions& set_execution_mode(ExecutionMode mode);

    /// The threads that work on one operator, the caller's included. The default, 0, is one for each available core.
    SessionOptions& set_intra_op_threads(int count);

    /// The most nodes of one run that execute at once. The default, 0, is the number of intra-op threads.
    SessionOptions& set_inter_op_threads(int count);

    /// Whether working memory is kept from one run for the next. On by default. It is the option `arena` of `cpu`.
    SessionOptions& set_memory_arena(bool enabled);

    /// The most working memory that all runs together may hold, and separately the most that one run may hold in
    /// outputs and other tensors. The default, 0, is no limit. It is the option `memory_limit` of `cpu`.
    SessionOptions& set_memory_limit(std::size_t bytes);

    /// Whether a run takes its working memory as one planned block, not buffer by buffer. On by default.
    SessionOptions& set_memory_pattern(bool enabled);

    /// Leaves the weights that need no packing, such as embedding tables, in the mapped file, which must then stay
    /// unchanged for as long as the session lives. Off by default.
    SessionOptions& set_map_weights(bool enabled);

    /// Gives the elements of one of the model's initializers, in place of those in the file, which are then not read.
    /// Type and shape must be as the file declares. The session makes its own copy as it loads.
    SessionOptions& add_initializer(std::string_view name, const Tensor& tensor);

    /// Gives the contents of the file of external data that the model calls `location`. They must last until the
    /// session is made, which `owner` can see to. The session makes its own copy as it loads.
    SessionOptions& add_external_data(std::string_view location, std::span<const std::byte> contents,
                                      std::shared_ptr<const void> owner = nullptr);

    /// Nodes go to the first provider that takes them, and `cpu` is always last. A provider that is added again keeps
    /// its place, and its options merge key by key.
    SessionOptions& add_provider(std::string_view name, const ProviderOptions& options = {});
    [[nodiscard]] ProviderOptions provider_options(std::string_view name) const;

    /// An unknown key gets a warning when a session is made.
    SessionOptions& set_config_entry(std::string_view key, std::string_view value);
    [[nodiscard]] std::optional<std::string> config_entry(std::string_view key) const;

    SessionOptions& add_custom_operator(std::shared_ptr<const CustomOperator> op);

    /// Adds the operators of a shared library, which is built for `custom_op.h` or for ONNX Runtime.
    SessionOptions& add_custom_operator_library(const std::filesystem::path& path);

    /// Has the session start with `Session::start_profiling`. The default, an empty path, leaves profiling off.
    SessionOptions& set_profile_path(const std::filesystem::path& path);

    // The defaults of these three are the environment's.
    SessionOptions& set_log_level(LogLevel level);
    SessionOptions& set_log_id(std::string_view id);
    SessionOptions& set_log_callback(LogCallback callback);

    /// How much the level `kVerbose` says: 0 for the graph, 1 for each new plan too, and 2 for its steps.
    SessionOptions& set_log_verbosity(int verbosity);

private:
    friend class Session;
    struct State;

    std::unique_ptr<State> state_;
};

}  // namespace sardonyx
