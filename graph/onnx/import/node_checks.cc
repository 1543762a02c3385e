#include "graph/onnx/import/node_checks.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/fail.h"
#include "core/nearest_name.h"
#include "graph/onnx/import/node_order.h"
#include "graph/onnx/import/schemas.h"

namespace sardonyx {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;

std::vector<std::string_view> attribute_names(const Schema& schema) {
    std::vector<std::string_view> names;
    for (size_t start = 0; start < schema.attributes.size(); start += names.back().size() + 1) {
        names.push_back(schema.attributes.substr(start, schema.attributes.find(' ', start) - start));
    }
    return names;
}

bool has_attribute(const Schema& schema, std::string_view name) {
    const std::vector<std::string_view> names = attribute_names(schema);
    return std::ranges::find(names, name) != names.end();
}

/// `known` is sorted. Returns the name of the first attribute that is not in it, and throws for one that is repeated.
std::optional<std::string_view> find_unknown_attribute(const proto::Node& node,
                                                       std::span<const std::string_view> known) {
    std::vector<bool> seen(known.size());
    for (const proto::Attribute& attribute : node.attribute()) {
        const std::string_view name = attribute.name();
        const auto found = std::ranges::lower_bound(known, name);
        if (found != known.end() && *found == name) {
            require(!seen[found - known.begin()], "attribute '{}' is given twice", name);
            seen[found - known.begin()] = true;
        } else if (!is_harmless_attribute(name)) {
            return name;
        }
    }
    return std::nullopt;
}

[[noreturn]] void refuse_attribute(std::string_view op, std::string_view name,
                                   std::span<const std::string_view> known) {
    if (known.empty()) {
        fail(ErrorCode::kInvalidArgument, "{} has no attribute '{:.64}', nor any other", op, name);
    }
    fail(ErrorCode::kInvalidArgument, "{} has no attribute '{:.64}'; the nearest known one is '{}'", op, name,
         nearest_name(name.substr(0, 64), std::vector<std::string>(known.begin(), known.end())));
}

/// Omitted ones at the end do not count.
size_t count_given(const Names& names) {
    const auto last = std::find_if(names.rbegin(), names.rend(), [](const std::string& name) { return !name.empty(); });
    return static_cast<size_t>(names.rend() - last);
}

void require_output_count(const proto::Node& node, size_t most) {
    const size_t count = count_given(node.output());
    require(count <= most, "{} gives at most {} outputs, not {}", node.op_type(), most, count);
}

/// Graphs are kept apart from the other attributes, so whatever reads one kind would take the other for absent.
void require_graphs_in_place(const SourceNode& node) {
    static constexpr auto kGraphNames =
        std::to_array<std::string_view>({"body", "else_branch", "prob_mod", "score_mod", "then_branch"});
    for (const std::string_view name : kGraphNames) {
        require(!node.attributes.has(name), "attribute '{}' must be a graph", name);
    }
    for (const std::string_view name : node.subgraph_names) {
        require(std::ranges::binary_search(kGraphNames, name), "attribute '{}' cannot be a graph", name);
    }
}

void add_references(const ProtoNodes& nodes, std::set<std::string_view>& names) {
    for (const proto::Node& node : nodes) {
        for (const proto::Attribute& attribute : node.attribute()) {
            if (!attribute.ref_attr_name().empty()) {
                names.insert(attribute.ref_attr_name());
            }
            add_references(attribute.g().node(), names);
        }
    }
}

}  // namespace

bool is_harmless_attribute(std::string_view name) {
    // ONNX keeps the first kind for the notes of tools. The second let the earliest opsets work in place.
    return name.starts_with("__") || name == "consumed_inputs";
}

void require_fits_schema(const proto::Node& node, const SourceNode& source) {
    const int64_t opset = source.opset;
    const std::span<const Schema> versions = schemas_of(source.domain, source.op);
    if (versions.empty()) {
        fail(ErrorCode::kInternal, "{} has no schema", node.op_type());
    }
    // Exporters use some operators in opsets that are older than their first.
    const auto next = std::ranges::upper_bound(versions.begin() + 1, versions.end(), opset, {}, &Schema::since);
    const Schema& schema = *std::prev(next);

    const std::vector<std::string_view> known = attribute_names(schema);
    if (const std::optional<std::string_view> name = find_unknown_attribute(node, known)) {
        const auto has_it = [&](const Schema& version) { return has_attribute(version, *name); };
        if (const auto later = std::find_if(next, versions.end(), has_it); later != versions.end()) {
            fail(ErrorCode::kInvalidArgument, "{} has the attribute '{}' only from opset {}, but the opset is {}",
                 schema.op, *name, later->since, opset);
        }
        if (const auto earlier = std::find_if(std::reverse_iterator(next), versions.rend(), has_it);
            earlier != versions.rend()) {
            fail(ErrorCode::kInvalidArgument, "{} has the attribute '{}' only before opset {}, but the opset is {}",
                 schema.op, *name, earlier.base()->since, opset);
        }
        refuse_attribute(schema.op, *name, known);
    }
    require_graphs_in_place(source);
    const size_t inputs = count_given(node.input());
    require(inputs <= schema.inputs, "{} takes at most {} inputs, not {}", schema.op, schema.inputs, inputs);
    require_output_count(node, schema.outputs);
}

void require_fits_function(const proto::Node& call, const proto::Function& function) {
    require_output_count(call, function.output_size());
    if (call.attribute().empty()) {
        return;
    }
    std::set<std::string_view> names(function.attribute().begin(), function.attribute().end());
    for (const proto::Attribute& fallback : function.attribute_default()) {
        names.insert(fallback.name());
    }
    add_references(function.node(), names);
    const std::vector<std::string_view> known(names.begin(), names.end());
    if (const std::optional<std::string_view> name = find_unknown_attribute(call, known)) {
        refuse_attribute(function.name(), *name, known);
    }
}

}  // namespace sardonyx
