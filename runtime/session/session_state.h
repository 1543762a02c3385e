#pragma once

#include "runtime/session/engine.h"
#include "sardonyx/session.h"

namespace sardonyx {

/// For the diagnostics, which set what the installed API cannot.
Settings& settings_of(SessionOptions& options);
Profiler& profiler_of(const Session& session);
const ProviderSet& providers_of(const Session& session);

class [[gnu::visibility("hidden")]] Session::State : public Engine {
public:
    using Engine::Engine;

private:
    static Settings& behind(SessionOptions& options) { return *options.state_; }
    friend Settings& settings_of(SessionOptions& options) { return behind(options); }

    static const State& behind(const Session& session) { return *session.state_; }
    friend Profiler& profiler_of(const Session& session) { return behind(session).profiler(); }
    friend const ProviderSet& providers_of(const Session& session) { return behind(session).providers(); }
};

struct [[gnu::visibility("hidden")]] IoBinding::State {
    Session session;
    std::vector<NamedValue> inputs;
    std::vector<std::string> output_names;
    std::vector<Destination> destinations;
    std::vector<NamedValue> outputs;

    void bind_output(std::string_view name, const Destination& destination);
    void run(const Engine& engine, const RunLimits* limits);
};

}  // namespace sardonyx
