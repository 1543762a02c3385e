#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/logger.h"
#include "runtime/model_interface.h"
#include "runtime/program.h"
#include "runtime/settings.h"

namespace sardonyx {

/// What a `Session` is a handle to: a model that is optimised and bound, with its weights, threads and memory.
class Engine {
public:
    Engine(Model model, const Settings& settings, const Logger& logger);

    [[nodiscard]] const ModelInterface& interface() const { return interface_; }

    /// Any number of threads may call this at once.
    std::vector<Value> run(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                           StepObserver* observer = nullptr) const;

private:
    /// The tables that a run needs for its caller's arguments.
    struct Arguments {
        std::vector<const Value*> given;
        std::vector<Value> inputs;
        std::vector<Value> results;

        void clear() {
            inputs.clear();
            results.clear();
        }
    };

    Program compile(Graph graph, const OptimizerOptions& options, const Logger& logger);

    ModelInterface interface_;
    bool memory_pattern_;
    mutable ThreadPool pool_;
    std::unique_ptr<Allocator> allocator_;
    WeightStore weights_;
    Program program_;
    mutable Recycler<Arguments> arguments_;
};

}  // namespace sardonyx
