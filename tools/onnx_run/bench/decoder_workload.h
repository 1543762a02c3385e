#pragma once

#include <random>
#include <string>
#include <vector>

#include "sardonyx/generator.h"
#include "tools/onnx_run/session_flags.h"

namespace onnx_run {

/// How to load a decoder with random tokens. Zero stands for a flag that was not given.
struct DecoderWorkload {
    static constexpr int kUsualLength = 512;

    int prompt = 0;
    int context = 0;
    int conversations = 0;

    void declare(Flags& flags);

    /// Whether the model is to run as a decoder, and not on inputs.
    [[nodiscard]] bool applies_to(const std::string& model) const;
};

/// A generator that neither speculates nor reuses a cache, so that every token costs what it would in any text.
class DecoderUnderLoad {
public:
    /// `tokens` is how many will follow the context.
    DecoderUnderLoad(const std::string& model, const DecoderWorkload& workload, int tokens, const SessionFlags& flags);

    [[nodiscard]] const sardonyx::Session& session() const { return generator_.session(); }

    /// With the defaults filled in.
    [[nodiscard]] const DecoderWorkload& workload() const { return workload_; }

    /// Up to its first token.
    void run_prompt();

    /// Starts the conversations, and takes them up to their context.
    void fill_context();

    /// Adds a token to each.
    void run_token();

private:
    sardonyx::Generation start(int length, std::int64_t tokens);

    sardonyx::Generator generator_;
    DecoderWorkload workload_;
    std::mt19937 random_{0};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::vector<sardonyx::Generation> conversations_;
};

}  // namespace onnx_run
