#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "core/logger.h"
#include "graph/onnx/import/custom_operators.h"
#include "onnx/format.pb.h"

namespace sardonyx {

using ProtoOpsets = google::protobuf::RepeatedPtrField<proto::OperatorSet>;

/// A file may leave the default domain unnamed.
std::string_view canonical_domain(const std::string& domain);

/// The version that a model or a function imports for a domain, or 0 if it imports none.
std::int64_t opset_version(const ProtoOpsets& opsets, const std::string& domain);

/// The functions that a model defines.
class LocalFunctions {
public:
    explicit LocalFunctions(const proto::Model& model);

    /// The function that a node calls, or null. A built-in operator goes before a function of the same name.
    [[nodiscard]] const proto::Function* called_by(const proto::Node& node) const;

private:
    std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const proto::Function*> functions_;
};

/// The operators that the model uses and neither this build nor `custom` has, each with its domain and opset.
std::set<std::string> find_unsupported_operators(const proto::Model& model, const LocalFunctions& functions,
                                                 const CustomOperators& custom);

/// Throws one error that lists them all.
void require_supported_operators(const proto::Model& model, const LocalFunctions& functions,
                                 const CustomOperators& custom, const Logger& logger);

}  // namespace sardonyx
