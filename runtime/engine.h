#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/logger.h"
#include "runtime/executor.h"
#include "runtime/model_interface.h"
#include "runtime/program.h"
#include "runtime/settings.h"

namespace sardonyx {

/// What a `Session` is a handle to: a model that is optimised and bound, with its threads and memory.
class Engine {
public:
    Engine(Model model, const Settings& settings, const Logger& logger);

    [[nodiscard]] const ModelInterface& interface() const { return interface_; }

    /// Any number of threads may call this at once.
    std::vector<Value> run(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                           StepObserver* observer = nullptr) const;

private:
    /// The state of one run. Frames are kept for later runs, with the room that their tables have grown to.
    struct Frame {
        Executor executor;
        std::vector<Tensor> tensors;
        std::vector<const Tensor*> given_inputs;
        std::vector<size_t> wanted_outputs;
        std::vector<bool> handed_out;
        std::vector<const void*> segment_inputs;
        PlanKey key;
    };

    struct ReturnFrame {
        const Engine* engine;
        void operator()(Frame* frame) const noexcept;
    };

    std::unique_ptr<Frame, ReturnFrame> borrow_frame() const;
    std::shared_ptr<const Plan> plan_for(const Segment& segment, Frame& frame) const;
    std::vector<Value> collect_outputs(Frame& frame) const;

    ModelInterface interface_;
    bool memory_pattern_;
    mutable ThreadPool pool_;
    std::unique_ptr<Allocator> allocator_;
    Program program_;

    mutable std::mutex frames_mutex_;
    mutable std::vector<std::unique_ptr<Frame>> idle_frames_;
    mutable size_t frame_count_ = 0;
};

}  // namespace sardonyx
