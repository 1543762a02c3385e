#include "graph/onnx/import/scope.h"

#include "core/fail.h"

namespace sardonyx {

void Scope::define(const std::string& name, Edge* edge) {
    if (!edges_.try_emplace(name, edge).second) {
        fail(ErrorCode::kInvalidModel, "the name '{}' is defined twice", name);
    }
    if (edge != nullptr && edge->name.empty()) {
        edge->name = name;
    }
}

void Scope::withhold(const std::string& name, std::string description) {
    withheld_.emplace(name, std::move(description));
}

Edge* Scope::find(const std::string& name) {
    if (name.empty()) {
        return nullptr;
    }
    if (Edge* const* found = edges_.find(name)) {
        return *found;
    }
    if (const auto found = withheld_.find(name); found != withheld_.end()) {
        fail(ErrorCode::kNotImplemented, "'{}' is {}, which is not supported", name, found->second);
    }
    if (outer_ == nullptr) {
        fail(ErrorCode::kInvalidModel, "'{}' is not an input, an initializer or the output of a node", name);
    }
    if (&outer_->graph_ == &graph_) {
        return outer_->find(name);
    }
    Edge* edge = capture(name, outer_->find(name));
    define(name, edge);
    return edge;
}

Edge* Scope::capture(const std::string& name, Edge* outer_edge) {
    if (outer_edge == nullptr) {
        return nullptr;
    }
    if (outer_edge->is_constant()) {
        return graph_.add_constant(outer_edge->constant());
    }
    captures_.push_back(outer_edge);
    return graph_.add_input(name, outer_edge->facts.without_symbols());
}

}  // namespace sardonyx
