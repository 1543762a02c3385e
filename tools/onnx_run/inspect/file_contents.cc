#include "tools/onnx_run/inspect/file_contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/onnx_run/inspect/graph_text.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/text_table.h"

namespace onnx_run {
namespace {

using sardonyx::Dimension;
using sardonyx::FileOutline;
using sardonyx::ValueInfo;

constexpr std::size_t kInitializersShown = 10;

/// A size, a name or null.
Json axis_to_json(const Dimension& axis) {
    return axis.size || axis.name.empty() ? Json(axis.size) : Json(axis.name);
}

Json value_to_json(const ValueInfo& value) {
    return {{"name", value.name},
            {"type", value.type},
            {"shape", value.shape ? json_array(*value.shape, axis_to_json) : Json()}};
}

std::vector<std::string> value_to_row(const ValueInfo& value) {
    std::vector<std::string> axes;
    for (const Dimension& axis : value.shape.value_or(std::vector<Dimension>())) {
        axes.push_back(axis_to_json(axis).is_null() ? "?" : unquoted_text(axis_to_json(axis)));
    }
    return {value.name, value.type, value.shape ? fmt::format("[{}]", fmt::join(axes, ", ")) : ""};
}

double count_elements(const ValueInfo& initializer) {
    double count = 1;
    for (const Dimension& axis : *initializer.shape) {
        count *= static_cast<double>(*axis.size);
    }
    return count;
}

double count_bytes(const ValueInfo& initializer) {
    return std::ceil(count_elements(initializer) * static_cast<double>(bit_width(initializer.element_type)) / 8);
}

void describe_values(std::string_view title, const std::vector<ValueInfo>& values, Report& report) {
    TextRows rows(values.size());
    std::ranges::transform(values, rows.begin(), value_to_row);
    report.print("\n{}:\n{}", title, values.empty() ? "  none\n" : align_columns(rows, "<<<"));
    report.set(title, json_array(values, value_to_json));
}

void describe_metadata(const FileOutline& file, Report& report) {
    std::vector<std::string> opsets;
    opsets.reserve(file.opsets.size());
    for (const auto& [domain, version] : file.opsets) {
        opsets.push_back(fmt::format("{} {}", domain, version));
    }
    const sardonyx::ModelMetadata& metadata = file.metadata;
    Json fields{{"producer_name", metadata.producer_name},
                {"producer_version", metadata.producer_version},
                {"domain", metadata.domain},
                {"description", metadata.description},
                {"graph_name", metadata.graph_name},
                {"graph_description", metadata.graph_description},
                {"model_version", metadata.version}};
    TextRows rows{{"ir_version", std::to_string(file.ir_version)},
                  {"opsets", fmt::format("{}", fmt::join(opsets, ", "))}};
    for (const auto& [name, value] : fields.items()) {
        if (const std::string text = unquoted_text(value); !text.empty()) {
            rows.push_back({name, text});
        }
    }
    for (const auto& [key, value] : metadata.properties) {
        rows.push_back({key, value});
    }
    report.print("metadata:\n{}", align_columns(rows, "<<"));
    fields["properties"] = metadata.properties;
    report.set("ir_version", file.ir_version);
    report.set("opsets", file.opsets);
    report.set("metadata", std::move(fields));
}

void describe_initializers(const FileOutline& file, Report& report) {
    std::vector<ValueInfo> largest = file.initializers;
    std::ranges::stable_sort(largest, std::greater(), count_bytes);
    double elements = 0;
    TextRows rows;
    for (const ValueInfo& initializer : largest) {
        elements += count_elements(initializer);
        if (rows.size() < kInitializersShown) {
            rows.push_back(value_to_row(initializer));
            rows.back().push_back(format_bytes(count_bytes(initializer)));
        }
    }
    report.print("\ninitializers: {}, with {:.0f} elements in {}{}\n{}", largest.size(), elements,
                 format_bytes(initializer_bytes(file)), largest.size() > rows.size() ? ". The largest:" : "",
                 align_columns(rows, "<<<>"));
    report.set("initializers", json_array(file.initializers, value_to_json));
    report.set("initializer_bytes", initializer_bytes(file));
}

void describe_functions(const FileOutline& file, Report& report) {
    TextRows rows;
    Json functions = Json::array();
    for (const sardonyx::GraphOutline& function : file.functions) {
        const OperatorCounts counts = count_operators(function);
        rows.push_back({function.name, fmt::format("{} nodes", count_nodes(counts))});
        functions.push_back({{"name", function.name}, {"operators", counts}});
    }
    if (!rows.empty()) {
        report.print("\nfunctions:\n{}", align_columns(rows, "<>"));
    }
    report.set("functions", std::move(functions));
}

}  // namespace

void describe_file(const FileOutline& file, Report& report) {
    describe_metadata(file, report);
    describe_values("inputs", file.inputs, report);
    describe_values("outputs", file.outputs, report);
    describe_initializers(file, report);
    describe_functions(file, report);
}

double initializer_bytes(const FileOutline& file) {
    double bytes = 0;
    for (const ValueInfo& initializer : file.initializers) {
        bytes += count_bytes(initializer);
    }
    return bytes;
}

}  // namespace onnx_run
