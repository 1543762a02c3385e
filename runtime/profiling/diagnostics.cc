#include "runtime/profiling/diagnostics.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/io/atomic_file.h"
#include "core/io/npy.h"
#include "core/platform/cpu_features.h"
#include "core/threading/rehearsal.h"
#include "graph/onnx/format/file_outline.h"
#include "graph/onnx/format/value_file.h"
#include "kernels/cpu/image/image_decoder.h"
#include "runtime/session/session_state.h"

namespace sardonyx::diagnostics {
namespace {

std::vector<std::string> names_of(const std::vector<Edge*>& edges) {
    std::vector<std::string> names(edges.size());
    for (size_t index = 0; index < edges.size(); ++index) {
        if (const Edge* edge = edges[index]) {
            names[index] = edge->name.empty() ? fmt::format("#{}", edge->id()) : edge->name;
        }
    }
    return names;
}

GraphOutline outline_graph(const Graph& graph, const std::string& name, const ProviderSet& providers) {
    GraphOutline outline{.name = name, .inputs = names_of(graph.inputs()), .outputs = names_of(graph.outputs())};
    for (const Node& node : graph.nodes()) {
        const Edge& result = *node.output();
        const bool has_kernel = node.provider && node.op().view == nullptr;
        NodeOutline described{.name = node.origin,
                              .op = node.label(),
                              .inputs = names_of(node.inputs()),
                              .outputs = names_of(node.outputs()),
                              .type = to_string(result.facts),
                              .provider = has_kernel ? providers.all()[*node.provider].name : ""};
        if (!result.layout.is_row_major()) {
            described.type += " " + to_string(result.layout);
        }
        for (const NamedSubgraph& subgraph : node.parameters.subgraphs()) {
            described.subgraphs.push_back(outline_graph(*subgraph.graph, std::string(subgraph.name), providers));
        }
        described.attributes = node.parameters.text();
        outline.nodes.push_back(std::move(described));
    }
    return outline;
}

}  // namespace

std::optional<DeviceLimits> device_limits(const Session& session) {
    for (const ActiveProvider& active : providers_of(session).all()) {
        if (active.device != nullptr) {
            return active.device->accelerator().limits();
        }
    }
    return std::nullopt;
}

Tensor make_device_tensor(const Session& session, Device device, ElementType type,
                          std::span<const std::int64_t> shape) {
    for (const ActiveProvider& active : providers_of(session).all()) {
        if (active.device != nullptr && active.device->device() == device) {
            return active.device->make_tensor(type, Shape(shape));
        }
    }
    fail(ErrorCode::kInvalidArgument, "the session has no provider on that device");
}

int available_cores() {
    return sardonyx::available_cores();
}

FileOutline outline_file(const std::filesystem::path& model, SessionOptions options) {
    try {
        return read_outline(model, settings_of(options).reading.custom_operators);
    } catch (...) {
        rethrow_with_context(fmt::format("cannot read '{}'", model.string()));
    }
}

ExaminedSession load_and_examine(const std::filesystem::path& model, SessionOptions options) {
    GraphOutline outline;
    std::map<std::string, int> rewrites;
    settings_of(options).examine_graph = [&](const Graph& graph, const ProviderSet& providers, const Tally& tally) {
        outline = outline_graph(graph, "main", providers);
        for (const auto& [rule, count] : tally.counts) {
            if (count > 0) {
                rewrites.emplace(rule, count);
            }
        }
    };
    const Session session(model, options);
    return {session, std::move(outline), std::move(rewrites)};
}

std::vector<std::string> pass_names() {
    const std::vector<std::string_view> names = sardonyx::pass_names();
    return {names.begin(), names.end()};
}

void start_trace(const Session& session) {
    profiler_of(session).start_in_memory();
}

void rehearse(const std::function<void()>& action) {
    Rehearsal rehearsal;  // NOLINT(misc-const-correctness): the loops change it.
    action();
}

std::string take_trace(const Session& session) {
    return profiler_of(session).take();
}

Tensor decode_npy(std::span<const std::byte> file) {
    return sardonyx::decode_npy(file);
}

std::string encode_npy(const Tensor& tensor) {
    return sardonyx::encode_npy(tensor);
}

std::string encode_pb(const NamedValue& value) {
    return encode_value_file(value);
}

std::optional<cpu::Image> decode_picture(std::span<const std::uint8_t> file) {
    return cpu::decode_picture(file);
}

FileSet::FileSet() = default;
FileSet::~FileSet() = default;

void FileSet::add(const std::filesystem::path& path, std::string_view contents) {
    auto file = std::make_unique<AtomicFile>(path);
    file->write(contents);
    files_.push_back(std::move(file));
    paths_.push_back(path);
}

void FileSet::remove(const std::filesystem::path& path) {
    outdated_.push_back(path);
}

std::vector<std::string> FileSet::publish() {
    const std::set<std::filesystem::path> added(paths_.begin(), paths_.end());
    std::erase_if(outdated_, [&](const std::filesystem::path& path) { return added.contains(path); });
    std::vector<AtomicFile*> files(files_.size());
    std::ranges::transform(files_, files.begin(), &std::unique_ptr<AtomicFile>::get);
    AtomicFile::publish_together(files, outdated_);
    return paths_;
}

void abandon_files() {
    abandon_drafts();
}

}  // namespace sardonyx::diagnostics
