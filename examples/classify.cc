// Classifies one input and prints the likeliest labels.
//
//     classify examples/shapes/shapes.onnx examples/shapes/labels.txt examples/shapes/triangle.npy

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "sardonyx/sardonyx.h"

namespace {

constexpr std::size_t kLabelsShown = 5;

std::vector<std::string> read_lines(const std::string& path) {
    std::ifstream file(path);
    if (!file) {
        throw std::runtime_error("cannot read '" + path + "'");
    }
    std::vector<std::string> lines;
    for (std::string line; std::getline(file, line);) {
        line.erase(line.find_last_not_of(" \t\r") + 1);
        if (!line.empty()) {
            lines.push_back(line);
        }
    }
    return lines;
}

void classify(const std::string& model_path, const std::string& labels_path, const std::string& input_path) {
    const sardonyx::Session session(model_path);
    if (session.inputs().size() != 1 || session.outputs().size() != 1) {
        throw std::runtime_error("expected a model with one input and one output");
    }
    const sardonyx::Value input = sardonyx::load_value(input_path).value;
    const std::vector<sardonyx::Value> outputs = session.run({{session.inputs()[0].name, input}});
    const std::span<const float> probabilities = outputs[0].tensor().values<float>();

    const std::vector<std::string> labels = read_lines(labels_path);
    if (labels.size() != probabilities.size()) {
        throw std::runtime_error("expected " + std::to_string(probabilities.size()) + " lines in '" + labels_path +
                                 "'");
    }
    std::vector<std::size_t> ranking(labels.size());
    std::iota(ranking.begin(), ranking.end(), 0);
    std::ranges::stable_sort(ranking, std::greater(), [&](std::size_t label) { return probabilities[label]; });
    ranking.resize(std::min(ranking.size(), kLabelsShown));

    std::printf("%s\n", input_path.c_str());
    for (const std::size_t label : ranking) {
        std::printf("%6.1f%%  %s\n", 100 * probabilities[label], labels[label].c_str());
    }
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) {
        std::fputs("usage: classify MODEL.onnx LABELS.txt INPUT.npy\n", stderr);
        return 2;
    }
    try {
        classify(argv[1], argv[2], argv[3]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "classify: %s\n", error.what());
        return 1;
    }
}
