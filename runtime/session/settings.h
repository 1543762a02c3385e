#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "allocators/weight_store.h"
#include "allocators/working_memory.h"
#include "core/option_reader.h"
#include "graph/onnx/import/reader.h"
#include "optimizer/optimizer.h"
#include "runtime/profiling/file_report.h"
#include "sardonyx/session_options.h"

namespace sardonyx {

class Provider;
class ProviderSet;
class ThreadPool;

struct ProviderRequest {
    std::string name;
    ProviderOptions options;

    /// For a provider that is linked in. Without this it comes from its library.
    std::function<std::unique_ptr<Provider>(OptionReader&, const Logger&)> create;
};

/// What a `SessionOptions` holds.
struct Settings {
    ReadOptions reading;
    OptimizerOptions optimizer;
    std::filesystem::path optimized_model_path;

    std::vector<ProviderRequest> providers;  ///< Those before `cpu`.
    ProviderOptions cpu_options;
    std::map<std::string, std::string> config;

    ExecutionMode mode = ExecutionMode::kAuto;
    int intra_op_threads = 0;
    int inter_op_threads = 0;
    bool memory_pattern = true;

    std::filesystem::path profile_path;
    std::optional<LogLevel> log_level;
    std::optional<std::string> log_id;
    LogCallback log_callback;
    int log_verbosity = 0;

    /// For a generator. It may change the model as that was read.
    std::function<void(Model&, const Logger&)> adapt_model;

    /// For the diagnostics. It sees the graph once that is placed, and before binding takes its subgraphs away.
    std::function<void(const Graph&, const ProviderSet&, const Tally&)> examine_graph;

    /// For the diagnostics. A load fills it in, unless it is null.
    std::shared_ptr<FileReport> file_report;
};

struct SessionOptions::State : Settings {};

/// What an environment shares among its sessions. The pool and the arena may be null.
struct SharedResources {
    std::shared_ptr<WeightIndex> weights = std::make_shared<WeightIndex>();
    std::shared_ptr<ThreadPool> pool;
    std::shared_ptr<Allocator> arena;
};

}  // namespace sardonyx
