#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/threading/job_queue.h"
#include "runtime/execution/program.h"
#include "runtime/planning/large_plans.h"
#include "runtime/profiling/profiler.h"
#include "runtime/session/model_interface.h"
#include "runtime/session/settings.h"

namespace sardonyx {

/// What a run may be given besides its inputs and the names of its outputs.
struct RunExtras {
    std::span<const Destination> destinations;  ///< None, or one for each named output.
    const RunLimits* limits = nullptr;
    CallObserver* observer = nullptr;  ///< It takes the place of the profiler.
};

/// What a `Session` is a handle to: a model that is optimised and bound, with its weights, threads and memory. Any
/// number of threads may use it at once.
class Engine {
public:
    Engine(Model model, const Settings& settings, Logger logger, const SharedResources& shared = {});

    [[nodiscard]] const ModelInterface& interface() const { return interface_; }
    [[nodiscard]] const ModelMetadata& metadata() const { return metadata_; }
    [[nodiscard]] const ProviderSet& providers() const { return providers_; }
    [[nodiscard]] const std::vector<NodePlacement>& placement() const { return placement_; }
    [[nodiscard]] const Program& program() const { return program_; }
    [[nodiscard]] Profiler& profiler() const { return profiler_; }
    [[nodiscard]] JobQueue& background() const { return background_; }

    std::vector<Value> run(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                           const RunExtras& extras = {}) const;

    /// Gives back what no run is using.
    void release_memory() const;

private:
    /// The tables that a run needs for its caller's arguments.
    struct Arguments {
        std::vector<const Value*> given;
        std::vector<Value> inputs;
        std::vector<size_t> outputs;
        std::vector<Destination> destinations;

        void clear() {
            inputs.clear();
            destinations.clear();
        }
    };

    Program compile(Model& model, const Settings& settings);
    void read_arguments(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                        std::span<const Destination> destinations, Arguments& arguments) const;
    std::vector<Value> compute(const Arguments& arguments, const RunExtras& extras,
                               const ExecutionContext& context) const;
    void deliver(std::vector<Value>& results, const Arguments& arguments,
                 std::span<const Destination> destinations) const;

    Logger logger_;
    ConfigEntries config_;
    ExecutionMode mode_;
    bool memory_pattern_;
    std::shared_ptr<ThreadPool> pool_;
    ProviderSet providers_;
    std::vector<NodePlacement> placement_;
    std::optional<int64_t> batch_slice_;
    Program program_;
    mutable LargePlans large_plans_;  // They refer to the program's kernels.
    ModelInterface interface_;
    ModelMetadata metadata_;
    mutable Profiler profiler_;  // It refers to the program's nodes.
    mutable JobQueue background_;
    mutable Recycler<Arguments> arguments_;
};

}  // namespace sardonyx
