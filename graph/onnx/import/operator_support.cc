#include "graph/onnx/import/operator_support.h"

#include <fmt/format.h>

#include <set>

#include "core/fail.h"
#include "graph/onnx/import/node_order.h"
#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {
namespace {

constexpr int64_t kNewestIrVersion = 14;
constexpr int64_t kNewestOpset = 29;
constexpr int64_t kNewestMlOpset = 5;

bool is_built_in(const proto::Node& node) {
    return can_lower(canonical_domain(node.domain()), node.op_type());
}

/// Nodes that are yet to be looked at, and the versions that they are written in.
struct Body {
    const ProtoNodes* nodes;
    const ProtoOpsets* opsets;
};

std::string describe_operator(const proto::Node& node, int64_t version) {
    const std::string opset = version > 0 ? fmt::format("opset {}", version) : "no opset imported";
    return fmt::format("{} (domain {}, {})", node.op_type(), canonical_domain(node.domain()), opset);
}

void warn_if_newer(std::string_view what, int64_t version, int64_t newest, const Logger& logger) {
    if (version > newest) {
        logger.write(LogLevel::kWarning,
                     fmt::format("the model's {0} {1} is read as {0} {2}, the newest known", what, version, newest));
    }
}

}  // namespace

std::string_view canonical_domain(const std::string& domain) {
    return domain.empty() ? kDefaultDomain : domain;
}

int64_t opset_version(const ProtoOpsets& opsets, const std::string& domain) {
    for (const proto::OperatorSet& opset : opsets) {
        if (canonical_domain(opset.domain()) == canonical_domain(domain)) {
            return opset.version();
        }
    }
    return 0;
}

LocalFunctions::LocalFunctions(const proto::Model& model) {
    for (const proto::Function& function : model.functions()) {
        functions_[{canonical_domain(function.domain()), function.name(), function.overload()}] = &function;
    }
}

const proto::Function* LocalFunctions::called_by(const proto::Node& node) const {
    if (functions_.empty() || is_built_in(node)) {
        return nullptr;
    }
    const auto found = functions_.find({canonical_domain(node.domain()), node.op_type(), node.overload()});
    return found != functions_.end() ? found->second : nullptr;
}

std::set<std::string> find_unsupported_operators(const proto::Model& model, const LocalFunctions& functions,
                                                 const CustomOperators& custom) {
    std::set<std::string> unsupported;
    std::set<const proto::Function*> seen_functions;
    std::vector<Body> bodies{{&model.graph().node(), &model.opset_import()}};
    while (!bodies.empty()) {
        const Body body = bodies.back();
        bodies.pop_back();
        for (const proto::Node& node : *body.nodes) {
            const int64_t version = opset_version(*body.opsets, node.domain());
            if (custom.has(canonical_domain(node.domain()), node.op_type(), version)) {
                continue;
            }
            if (const proto::Function* function = functions.called_by(node)) {
                if (seen_functions.insert(function).second) {
                    bodies.push_back({&function->node(), &function->opset_import()});
                    for (const proto::Attribute& fallback : function->attribute_default()) {
                        bodies.push_back({&fallback.g().node(), &function->opset_import()});
                    }
                }
            } else if (!is_built_in(node) || version < 1) {
                unsupported.insert(describe_operator(node, version));
            }
            for (const proto::Attribute& attribute : node.attribute()) {
                if (attribute.has_g()) {
                    bodies.push_back({&attribute.g().node(), body.opsets});
                }
            }
        }
    }
    return unsupported;
}

void require_supported_operators(const proto::Model& model, const LocalFunctions& functions,
                                 const CustomOperators& custom, const Logger& logger) {
    const std::set<std::string> unsupported = find_unsupported_operators(model, functions, custom);
    if (!unsupported.empty()) {
        fail(ErrorCode::kNotImplemented, "it uses {} that Sardonyx does not support: {}",
             unsupported.size() == 1 ? "an operator" : "operators", fmt::format("{}", fmt::join(unsupported, ", ")));
    }
    const ProtoOpsets& opsets = model.opset_import();
    warn_if_newer("IR version", model.ir_version(), kNewestIrVersion, logger);
    warn_if_newer("opset", opset_version(opsets, ""), kNewestOpset, logger);
    warn_if_newer("ML opset", opset_version(opsets, std::string(kMlDomain)), kNewestMlOpset, logger);
    warn_if_newer("contrib opset", opset_version(opsets, std::string(kContribDomain)), 1, logger);
}

}  // namespace sardonyx
