#include "graph/parameters.h"

#include "core/fail.h"

namespace sardonyx {

std::vector<NamedSubgraph> Parameters::subgraphs() const {
    return held_ != nullptr ? held_->subgraphs() : std::vector<NamedSubgraph>();
}

bool Parameters::operator==(const Parameters& other) const {
    if (held_ == other.held_) {
        return true;
    }
    return !empty() && !other.empty() && *held_->type == *other.held_->type && held_->equals(other.held_->address);
}

std::vector<NamedSubgraph> Parameters::subgraphs_in(std::span<const Field> listed) {
    std::vector<NamedSubgraph> found;
    for (const Field& field : listed) {
        if (field.subgraph() != nullptr) {
            found.push_back({field.name(), field.subgraph()});
        }
    }
    return found;
}

void Parameters::fail_type(const std::type_info& wanted) const {
    fail(ErrorCode::kInternal, "the node's parameters are {}, not {}", empty() ? "missing" : held_->type->name(),
         wanted.name());
}

}  // namespace sardonyx
