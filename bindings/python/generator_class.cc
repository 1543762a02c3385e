#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "bindings/python/arrays.h"
#include "bindings/python/classes.h"
#include "bindings/python/interpreter.h"
#include "sardonyx/sardonyx.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

struct GeneratorHandle {
    std::shared_ptr<const Generator> generator;
};

struct GenerationHandle {
    std::shared_ptr<Generation> generation;
};

/// The function gets copies, since it might keep them, and changes the logits in place.
LogitsHook to_hook(nb::callable function) {
    return [kept = destroyed_with_gil(std::move(function))](std::span<const TokenId> text, std::span<float> logits) {
        const InterpreterEntry entry;
        if (!entry) {
            throw Error(ErrorCode::kCancelled, "Python is exiting");
        }
        const Tensor own_logits = Tensor::borrow({std::ssize(logits)}, logits).clone();
        (*kept)(to_array(Tensor::borrow({std::ssize(text)}, text).clone()), to_array(own_logits));
        std::ranges::copy(own_logits.values<float>(), logits.begin());
    };
}

nb::object next_token(const GenerationHandle& handle) {
    std::optional<GeneratedToken> token;
    try {
        const GilRelease other_threads_may_run;
        token = handle.generation->next(signal_handler_raised);
    } catch (const Error&) {
        raise_pending_exception();
        throw;
    }
    if (!token) {
        return nb::none();
    }
    nb::list alternatives;
    for (const ScoredToken& other : token->alternatives) {
        alternatives.append(nb::make_tuple(other.id, other.log_probability));
    }
    return nb::make_tuple(token->id, token->log_probability, nb::tuple(alternatives));
}

void bind_settings(nb::module_& module) {
    const auto set_cache_type = [](GeneratorOptions& options, std::uint8_t number) {
        options.cache_type = ElementType{number};
    };
    nb::class_<GeneratorOptions>(module, "GeneratorOptions")
        .def(nb::init<>())
        .def_rw("max_batch", &GeneratorOptions::max_batch)
        .def_rw("chunk_tokens", &GeneratorOptions::chunk_tokens)
        .def_rw("cache_limit", &GeneratorOptions::cache_limit)
        .def_rw("kept_conversations", &GeneratorOptions::kept_conversations)
        .def_rw("context_length", &GeneratorOptions::context_length)
        .def_rw("speculates", &GeneratorOptions::speculates)
        .def("set_cache_type", set_cache_type);
    const auto set_hook = [](GenerationRequest& request, nb::callable function) {
        request.logits_hook = to_hook(std::move(function));
    };
    nb::class_<GenerationRequest>(module, "GenerationRequest")
        .def(nb::init<>())
        .def_rw("prompt", &GenerationRequest::prompt)
        .def_rw("max_tokens", &GenerationRequest::max_tokens)
        .def_rw("temperature", &GenerationRequest::temperature)
        .def_rw("top_k", &GenerationRequest::top_k)
        .def_rw("top_p", &GenerationRequest::top_p)
        .def_rw("min_p", &GenerationRequest::min_p)
        .def_rw("repetition_penalty", &GenerationRequest::repetition_penalty)
        .def_rw("seed", &GenerationRequest::seed)
        .def_rw("stop_tokens", &GenerationRequest::stop_tokens)
        .def_rw("alternatives", &GenerationRequest::alternatives)
        .def_rw("scores_prompt", &GenerationRequest::scores_prompt)
        .def("set_logits_hook", set_hook);
}

void bind_generation(nb::module_& module) {
    const auto summary = [](const GenerationHandle& handle) {
        const GenerationSummary found = handle.generation->summary();
        return std::tuple(static_cast<int>(found.finish_reason), found.reused_tokens, found.drafted_tokens,
                          found.accepted_tokens, found.prompt_log_probabilities);
    };
    nb::class_<GenerationHandle>(module, "Generation")
        .def("next", next_token)
        .def("is_ready", [](const GenerationHandle& handle) { return handle.generation->is_ready(); })
        .def("cancel", [](const GenerationHandle& handle) { handle.generation->cancel(); })
        .def("summary", summary);
}

}  // namespace

void bind_generator(nb::module_& module) {
    bind_settings(module);
    bind_generation(module);
    const auto make = [](GeneratorHandle* handle, const std::filesystem::path& model, const GeneratorOptions& options,
                         const SessionOptions& session_options, const EnvironmentHandle& environment) {
        const auto load = [&] {
            const GilRelease other_threads_may_run;
            return Generator(model, options, session_options, *environment.environment);
        };
        new (handle) GeneratorHandle{destroyed_without_gil(load())};
    };
    const auto start = [](const GeneratorHandle& handle, const GenerationRequest& request) {
        return GenerationHandle{destroyed_without_gil(handle.generator->start(request))};
    };
    const auto placement = [](const GeneratorHandle& handle) {
        std::vector<std::tuple<std::string, std::string, std::string, std::string>> nodes;
        for (const NodePlacement& node : handle.generator->session().placement()) {
            nodes.emplace_back(node.node, node.op, node.provider, node.reason);
        }
        return nodes;
    };
    const nb::call_guard<GilRelease> without_gil;
    nb::class_<GeneratorHandle>(module, "Generator")
        .def("__init__", make)
        .def("start", start)
        .def("placement", placement)
        .def(
            "step", [](const GeneratorHandle& handle) { return handle.generator->step(); }, without_gil)
        .def(
            "release_memory", [](const GeneratorHandle& handle) { handle.generator->release_memory(); }, without_gil)
        .def("cache_bytes", [](const GeneratorHandle& handle) { return handle.generator->cache_bytes(); })
        .def("vocabulary_size", [](const GeneratorHandle& handle) { return handle.generator->vocabulary_size(); })
        .def("context_length", [](const GeneratorHandle& handle) { return handle.generator->context_length(); })
        .def("stop_tokens", [](const GeneratorHandle& handle) { return handle.generator->stop_tokens(); })
        .def("folder", [](const GeneratorHandle& handle) { return handle.generator->folder(); })
        .def("batches", [](const GeneratorHandle& handle) { return handle.generator->batches(); });
}

}  // namespace sardonyx::python
