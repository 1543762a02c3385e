#include "tools/onnx_run/values/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/onnx_run/inputs/text_file.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/values/value_json.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::NamedValue;
using sardonyx::Tensor;
using Labels = std::vector<std::string>;

constexpr std::size_t kRowsShown = 10;

/// The size of the last axis, or 0 for what is not a tensor of floats.
std::size_t count_classes(const NamedValue& output) {
    if (output.value.kind() != sardonyx::Value::Kind::kTensor) {
        return 0;
    }
    const Tensor& tensor = output.value.tensor();
    const bool has_scores =
        !tensor.shape().empty() && tensor.element_count() > 0 && std::holds_alternative<double>(element_at(tensor, 0));
    return has_scores ? static_cast<std::size_t>(tensor.shape().back()) : 0;
}

/// A blank line between labels is a class without a name only if an output has that many classes.
Labels read_labels(const std::string& file, const std::string& encoding, std::span<const NamedValue> outputs) {
    try {
        Labels labels;
        for (const std::string& line : split(read_text(file, encoding), '\n')) {
            labels.emplace_back(trimmed(line));
        }
        while (!labels.empty() && labels.back().empty()) {
            labels.pop_back();
        }
        if (std::ranges::count(outputs, labels.size(), count_classes) == 0) {
            std::erase(labels, "");
        }
        if (labels.empty()) {
            refuse("it has no labels");
        }
        return labels;
    } catch (const std::runtime_error& error) {
        refuse("cannot read '{}': {}", file, error.what());
    }
}

/// The earlier class wins a tie, and NaN comes last.
std::vector<std::size_t> rank_row(const Tensor& scores, std::size_t first, std::size_t classes, std::size_t count) {
    std::vector<std::size_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    const auto place = [&](std::size_t index) {
        const double score = to_double(element_at(scores, first + index));
        return std::tuple(std::isnan(score), std::isnan(score) ? 0 : -score, index);
    };
    count = std::min(count, classes);
    std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(count), {}, place);
    order.resize(count);
    return order;
}

}  // namespace

void report_top_scores(std::span<const NamedValue> outputs, std::size_t count, const std::string& labels_file,
                       const std::string& encoding, Report& report) {
    auto output = std::ranges::find_if(outputs, count_classes);
    if (output == outputs.end()) {
        refuse("no output is a tensor of scores to rank");
    }
    const Labels labels = labels_file.empty() ? Labels() : read_labels(labels_file, encoding, outputs);
    if (!labels.empty()) {
        if (std::ranges::count(outputs, labels.size(), count_classes) == 0) {
            refuse("'{}' has {} labels, but output '{}' has {} classes", labels_file, labels.size(), output->name,
                   count_classes(*output));
        }
        output = std::ranges::find(outputs, labels.size(), count_classes);
    }

    const Tensor& scores = output->value.tensor();
    const std::size_t classes = count_classes(*output);
    const std::size_t row_count = scores.element_count() / classes;
    Json rankings = Json::array();
    for (std::size_t row = 0; row < (report.is_json() ? row_count : std::min(row_count, kRowsShown)); ++row) {
        TextRows lines;
        Json ranking = Json::array();
        for (const std::size_t index : rank_row(scores, row * classes, classes, count)) {
            const std::optional<std::string> label = labels.empty() ? std::nullopt : std::optional(labels[index]);
            const std::size_t position = row * classes + index;
            lines.push_back({to_string(element_at(scores, position)), std::to_string(index), label.value_or("")});
            ranking.push_back({{"index", index}, {"label", label}, {"score", element_as_json(scores, position)}});
        }
        report.print("top {} of {}{}:\n{}", lines.size(), output->name,
                     row_count > 1 ? fmt::format(", row {} of {}", row + 1, row_count) : "",
                     align_columns(lines, ">><"));
        rankings.emplace_back(std::move(ranking));
    }
    report.set("top", Json{{"output", output->name}, {"rows", std::move(rankings)}});
}

}  // namespace onnx_run
