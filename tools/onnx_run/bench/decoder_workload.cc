#include "tools/onnx_run/bench/decoder_workload.h"

#include <algorithm>
#include <filesystem>

#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

sardonyx::GeneratorOptions options_for(const DecoderWorkload& workload) {
    return {.max_batch = std::max(workload.conversations, 1), .kept_conversations = 0, .speculates = false};
}

}  // namespace

void DecoderWorkload::declare(Flags& flags) {
    flags.group("Decoders");
    flags.count("--prompt", 1, prompt, "The tokens in a prompt (default: 512)");
    flags.count("--context", 1, context, "The tokens before the generated ones (default: as in the prompt)");
    flags.count("--conversations", 1, conversations, "How many texts get a token in each step (default: 1)");
}

bool DecoderWorkload::applies_to(const std::string& model) const {
    return prompt > 0 || context > 0 || conversations > 0 || std::filesystem::is_directory(model);
}

DecoderUnderLoad::DecoderUnderLoad(const std::string& model, const DecoderWorkload& workload, int tokens,
                                   const SessionFlags& flags)
    : generator_(model, options_for(workload), flags.options()), workload_(workload) {
    const std::int64_t room = generator_.context_length();
    if (workload_.prompt == 0) {
        workload_.prompt = static_cast<int>(std::clamp<std::int64_t>(room / 2, 1, DecoderWorkload::kUsualLength));
    }
    workload_.context = workload.context > 0 ? workload.context : workload_.prompt;
    workload_.conversations = std::max(workload.conversations, 1);
    if (const std::int64_t needed =
            std::max<std::int64_t>(workload_.prompt, std::int64_t{workload_.context} + tokens) + 1;
        needed > room) {
        refuse("that takes a text of {} tokens, but the model's context has {}", needed, room);
    }
}

sardonyx::Generation DecoderUnderLoad::start(int length, std::int64_t tokens) {
    sardonyx::GenerationRequest request;
    request.max_tokens = tokens;
    request.stop_tokens.emplace();
    std::uniform_int_distribution<sardonyx::TokenId> vocabulary(0, generator_.vocabulary_size() - 1);
    std::generate_n(std::back_inserter(request.prompt), length, [&] { return vocabulary(random_); });
    return generator_.start(std::move(request));
}

void DecoderUnderLoad::run_prompt() {
    start(workload_.prompt, 1).next();
}

void DecoderUnderLoad::fill_context() {
    conversations_.clear();
    for (int index = 0; index < workload_.conversations; ++index) {
        conversations_.push_back(start(workload_.context, generator_.context_length()));
    }
    for (sardonyx::Generation& conversation : conversations_) {
        conversation.next();
    }
}

void DecoderUnderLoad::run_token() {
    // The first conversations have gone on while the later prompts ran.
    for (sardonyx::Generation& conversation : conversations_) {
        while (conversation.is_ready()) {
            if (!conversation.next()) {
                refuse("a conversation reached the end of the model's context: give a shorter --context");
            }
        }
    }
    for (sardonyx::Generation& conversation : conversations_) {
        conversation.next();
    }
}

}  // namespace onnx_run
