// Loads a model and runs it. Start it from the root of the repository.

#include <iostream>

#include "sardonyx/sardonyx.h"

int main() {
    const sardonyx::Session session("examples/shapes/shapes.onnx");
    const sardonyx::Value image = sardonyx::load_value("examples/shapes/triangle.npy").value;
    const std::vector<sardonyx::Value> outputs = session.run({{"image", image}});
    const std::span<const float> probabilities = outputs[0].tensor().values<float>();
    std::cout << "triangle: " << probabilities[2] << '\n';
}
