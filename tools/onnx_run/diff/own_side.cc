#include <fmt/format.h>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/diff/side.h"

namespace onnx_run {
namespace {

class OwnSide final : public Side {
public:
    OwnSide(std::string model, SessionFlags flags) : model_(std::move(model)), flags_(std::move(flags)) {
        flags_.optimized_model.clear();
        flags_.profile.clear();
    }

    [[nodiscard]] Observation observe(const std::vector<sardonyx::NamedValue>& inputs, const Names& values,
                                      const Names& disabled_passes) const override {
        sardonyx::SessionOptions options = flags_.options();
        for (const std::string& value : values) {
            options.add_output(value);
        }
        for (const std::string& pass : disabled_passes) {
            options.disable_pass(pass);
        }
        const auto [session, graph, rewrites] = sardonyx::diagnostics::load_and_examine(model_, options);
        return {.values = session.run(inputs, values, flags_.run_options()),
                .forms = list_forms(graph),
                .rewrites = rewrites,
                .description = fmt::format("level {} on {}", flags_.level, fmt::join(session.providers(), ", "))};
    }

private:
    std::string model_;
    SessionFlags flags_;
};

}  // namespace

std::unique_ptr<Side> make_own_side(const std::string& model, const SessionFlags& flags) {
    return std::make_unique<OwnSide>(model, flags);
}

}  // namespace onnx_run
