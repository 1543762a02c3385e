#include "quantization/model_edits/source_model.h"

#include "core/io/file_loader.h"
#include "graph/onnx/import/operator_support.h"
#include "graph/onnx/saving/model_files.h"
#include "providers/cpu/cpu_provider.h"
#include "quantization/model_edits/opset_upgrade.h"
#include "runtime/placement/evaluation.h"
#include "runtime/session/saving.h"
#include "runtime/session/session_state.h"

namespace sardonyx::quantization {
namespace {

/// The message declares the initializers, and `options` get their elements, so that no weight is copied.
std::string serialize_for_loading(const EncodedModel& model, const std::vector<std::string>& extra_outputs,
                                  ReadOptions& options) {
    proto::Model message = model.message;
    for (const NamedTensor& initializer : model.initializers) {
        *message.mutable_graph()->add_initializer() = without_elements(initializer);
        options.initializers.insert_or_assign(initializer.name, initializer.tensor);
    }
    options.extra_outputs = extra_outputs;
    return message.SerializeAsString();
}

}  // namespace

SourceModel::SourceModel(const std::filesystem::path& path, const SessionOptions& options, ThreadPool& pool)
    : options_(options) {
    Settings& settings = settings_of(options_);
    settings.reading.for_saving = true;
    Model model = read_model(path, {.threshold = LogLevel::kError}, settings.reading);
    // From here on the model comes from memory, and has what those options gave.
    settings.reading = {.custom_operators = settings.reading.custom_operators};
    loader_ = model.loader;

    const CpuProvider provider;
    const Evaluator evaluator = [&](const Node& node) { return evaluate(node, input_facts(node), provider, pool); };
    Tally tally;
    encoded_ =
        model.writer->encode(simplify_for_saving(model.graph, *model.writer, settings.optimizer, evaluator, tally));
    if (needs_newer_opset(encoded_)) {
        encoded_ = with_newer_opset(encoded_, value_facts());
    }
    for (const auto& [name, tensor] : encoded_.initializers) {
        constants_.emplace(name, tensor);
    }
    for (const InputFile& file : loader_->files()) {
        file_bytes_ += file.size();
    }
}

const Tensor* SourceModel::constant(const std::string& name) const {
    const auto found = constants_.find(name);
    return found != constants_.end() ? &found->second : nullptr;
}

std::map<std::string, Facts> SourceModel::value_facts() const {
    std::set<std::string> read;
    for (const proto::Node& node : graph().node()) {
        add_read_names(node, read);
    }
    std::vector<std::string> names;
    for (const proto::Node& node : graph().node()) {
        for (const auto* operands : {&node.input(), &node.output()}) {
            std::ranges::copy_if(*operands, std::back_inserter(names),
                                 [&](const auto& name) { return read.contains(name); });
        }
    }
    SessionOptions options = options_;
    ReadOptions& reading = settings_of(options).reading;
    const std::string bytes = serialize_for_loading(encoded_, names, reading);
    const Model model = read_model(std::as_bytes(std::span(bytes)), {.threshold = LogLevel::kError}, reading);
    std::map<std::string, Facts> facts;
    for (size_t index = 0; index < model.outputs.size(); ++index) {
        const Facts& known = model.graph.outputs()[index]->facts;
        facts[model.outputs[index].name] = {.type = model.outputs[index].element_type, .shape = known.shape};
    }
    return facts;
}

ValueTypes SourceModel::value_types() const {
    ValueTypes types;
    for (const auto& [name, facts] : value_facts()) {
        types[name] = facts.type;
    }
    return types;
}

Session SourceModel::open(const EncodedModel& model, const std::vector<std::string>& extra_outputs) const {
    SessionOptions options = options_;
    const std::string bytes = serialize_for_loading(model, extra_outputs, settings_of(options).reading);
    return Session(std::as_bytes(std::span(bytes)), options);
}

bool is_standard(const proto::Node& node, std::string_view op) {
    return node.op_type() == op && canonical_domain(node.domain()) == canonical_domain("");
}

void add_read_names(const proto::Node& node, std::set<std::string>& names) {
    names.insert(node.input().begin(), node.input().end());
    for (const proto::Attribute& attribute : node.attribute()) {
        for (const proto::Node& inner : attribute.g().node()) {
            add_read_names(inner, names);
        }
    }
    names.erase("");
}

}  // namespace sardonyx::quantization
