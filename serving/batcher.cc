#include "sardonyx/batcher.h"

#include <algorithm>
#include <chrono>

#include "core/fail.h"
#include "core/platform/cpu_features.h"
#include "runtime/session/failure.h"
#include "runtime/session/session_state.h"
#include "serving/request_queue.h"

namespace sardonyx {
namespace {

using serving::BatchingRules;
using serving::Request;
using serving::Requests;

struct Loaded {
    Session session;
    BatchingRules rules;
    int runs_at_once;
};

Loaded load(const std::filesystem::path& model, const BatcherOptions& options, SessionOptions session_options,
            const Environment& environment) {
    require(options.max_batch >= 1 && options.max_queue >= 1, "max_batch and max_queue must be at least 1");
    Settings& settings = settings_of(session_options);
    bool skips_padding = false;
    settings.examine_graph = [&](const Graph& /*graph*/, const ProviderSet& /*providers*/, const Tally& tally) {
        const auto packed = tally.counts.find("packed_tokens");
        skips_padding = packed != tally.counts.end() && packed->second > 0;
    };
    const Session session(model, session_options, environment);
    return {session,
            options.max_batch > 1 ? BatchingRules(model, settings, session, skips_padding)
                                  : BatchingRules("max_batch is 1"),
            settings.intra_op_threads > 0 ? std::max(1, available_cores() / settings.intra_op_threads) : 1};
}

/// There is nobody to tell if the callback fails.
void answer(const Request& request, std::vector<Value> outputs, const std::exception_ptr& error) {
    static_cast<void>(failure_of([&] { request.callback(std::move(outputs), error); }));
}

void answer_stopped(const Request& request) {
    answer(request, {}, std::make_exception_ptr(Error(ErrorCode::kCancelled, "the request was cancelled")));
}

size_t bytes_of(const Value& value) {
    size_t bytes = 0;
    if (value.kind() == Value::Kind::kSequence) {
        std::ranges::for_each(value.elements(), [&](const Value& member) { bytes += bytes_of(member); });
    } else if (value.kind() == Value::Kind::kTensor) {
        const Tensor& tensor = value.tensor();
        bytes = tensor.byte_size();
        if (tensor.type() == ElementType::kString) {
            std::ranges::for_each(tensor.values<std::string>(), [&](const std::string& text) { bytes += text.size(); });
        }
    }
    return bytes;
}

}  // namespace

class [[gnu::visibility("hidden")]] Batcher::State : public Loaded {
public:
    State(Loaded loaded, const BatcherOptions& options)
        : Loaded(std::move(loaded)), queue(options, rules, runs_at_once), runners(runs_at_once) {}

    /// Runs batches until none waits.
    void serve() {
        while (true) {
            std::ranges::for_each(queue.take_stopped(), answer_stopped);
            const Requests batch = queue.take_batch();
            if (batch.empty()) {
                return;
            }
            run(batch);
        }
    }

    serving::RequestQueue queue;
    JobQueue runners;

private:
    /// A batch that fails is halved, until the request at fault is alone with its error.
    void run(std::span<const Request> batch) {
        RunOptions options;
        const auto are_all_stopped = [batch] {
            return std::ranges::all_of(batch, [](const Request& request) { return request.stop.stop_requested(); });
        };
        options.set_interrupt_check(are_all_stopped);

        std::vector<std::vector<Value>> results;
        const auto start = std::chrono::steady_clock::now();
        const std::exception_ptr error = failure_of([&] { results = compute(batch, options); });
        if (error == nullptr) {
            queue.note_run(batch, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
            for (size_t index = 0; index < batch.size(); ++index) {
                answer(batch[index], std::move(results[index]), nullptr);
            }
        } else if (are_all_stopped()) {
            std::ranges::for_each(batch, answer_stopped);
        } else if (batch.size() == 1) {
            answer(batch.front(), {}, error);
        } else {
            run(batch.first(batch.size() / 2));
            run(batch.subspan(batch.size() / 2));
        }
    }

    [[nodiscard]] std::vector<std::vector<Value>> compute(std::span<const Request> batch,
                                                          const RunOptions& options) const {
        if (batch.size() == 1) {
            return {session.run(batch.front().inputs, batch.front().output_names, options)};
        }
        std::vector<const serving::Inputs*> inputs(batch.size());
        std::ranges::transform(batch, inputs.begin(), [](const Request& request) { return &request.inputs; });
        return rules.run_together(session, inputs, batch.front().output_names, options);
    }
};

Batcher::Batcher(const std::filesystem::path& model, const BatcherOptions& options,
                 const SessionOptions& session_options, const Environment& environment)
    : state_(std::make_shared<State>(load(model, options, session_options, environment), options)) {}

bool Batcher::submit(std::vector<NamedValue> inputs, std::vector<std::string> output_names, RunCallback callback,
                     std::stop_token stop) const {
    require(callback != nullptr, "a request needs a callback");
    if (output_names.empty()) {
        std::ranges::transform(session().outputs(), std::back_inserter(output_names), &ValueInfo::name);
    }
    Request request{std::move(inputs), std::move(output_names), std::move(callback), std::move(stop)};
    request.rows = state_->rules.arrange(request.inputs);
    for (const NamedValue& input : request.inputs) {
        request.bytes += bytes_of(input.value);
    }
    // Those that nobody waits for must not keep others out.
    std::ranges::for_each(state_->queue.take_stopped(), answer_stopped);
    return state_->queue.push(std::move(request),
                              [&] { state_->runners.submit([state = state_] { state->serve(); }); });
}

const std::string& Batcher::obstacle() const noexcept {
    return state_->rules.obstacle();
}

bool Batcher::pads() const noexcept {
    return state_->rules.pads();
}

BatcherStatistics Batcher::statistics() const {
    return state_->queue.statistics();
}

const Session& Batcher::session() const noexcept {
    return state_->session;
}

}  // namespace sardonyx
