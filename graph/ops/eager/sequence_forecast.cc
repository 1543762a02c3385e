#include "graph/ops/eager/sequence_forecast.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/eager/sequences.h"

namespace sardonyx {
namespace {

using Inputs = std::span<const Forecast>;

/// These stand for all the members of a longer sequence, so that a forecast in each iteration of a loop that appends
/// does not take quadratic time.
constexpr int64_t kMostComparedMembers = 64;

/// A forecast may hold a length that no run could reach.
constexpr int64_t kMostJoinedMembers = int64_t{1} << 20;

Facts common_shape(const Facts& first, const Facts& second) {
    Facts common = only_shape(first);
    if (first.rank() != second.rank()) {
        common.shape.reset();
    }
    for (size_t axis = 0; axis < common.rank().value_or(0); ++axis) {
        (*common.shape)[axis] = (*first.shape)[axis] == (*second.shape)[axis] ? (*first.shape)[axis] : Dim();
    }
    return common;
}

bool is_empty(const Forecast& sequence) {
    return sequence.length.is_constant() && sequence.length.value() == 0;
}

Forecast alike_members(const Facts& member, Dim length) {
    Forecast sequence(only_shape(member));
    sequence.length = length;
    return sequence;
}

std::optional<int64_t> single_integer(const Facts& facts) {
    const Dims elements = facts.symbolic_elements().value_or(Dims());
    return elements.size() == 1 && elements[0].is_constant() ? std::optional(elements[0].value()) : std::nullopt;
}

/// The position that an input names in the first, if it is known. It lies before `length + room`, as far back as it may
/// if the input is left out.
std::optional<int64_t> position_in(const Node& node, Inputs inputs, size_t input, int64_t room) {
    if (!inputs[0].length.is_constant()) {
        return std::nullopt;
    }
    const int64_t length = inputs[0].length.value();
    const std::optional<int64_t> given =
        node.input(input) != nullptr ? single_integer(inputs[input]) : length + room - 1;
    if (!given || *given < -length || *given >= length + room) {
        return std::nullopt;
    }
    return *given < 0 ? *given + length : *given;
}

Forecast construct(const Node& /*node*/, Inputs inputs) {
    return sequence_of(std::ssize(inputs), [members = std::vector<Facts>(inputs.begin(), inputs.end())](
                                               int64_t position) { return members[position]; });
}

Forecast insert(const Node& node, Inputs inputs) {
    const Forecast& before = inputs[0];
    const Facts& added = inputs[1];
    Forecast after = alike_members(is_empty(before) ? added : common_shape(before, added), before.length + 1);
    if (const std::optional<int64_t> place = position_in(node, inputs, 2, 1)) {
        after.member = [before, added, place = *place](int64_t position) {
            return position == place ? added : before.member_at(position < place ? position : position - 1);
        };
    }
    return after;
}

Forecast erase(const Node& node, Inputs inputs) {
    const Forecast& before = inputs[0];
    require(!is_empty(before), "the sequence is empty");
    const std::optional<int64_t> place = position_in(node, inputs, 1, 0);
    if (!place || !before.member) {
        return alike_members(before, before.length - 1);
    }
    return sequence_of(before.length.value() - 1, [before, place = *place](int64_t position) {
        return before.member_at(position < place ? position : position + 1);
    });
}

Forecast pick(const Node& node, Inputs inputs) {
    const std::optional<int64_t> position = position_in(node, inputs, 1, 0);
    return Forecast(position ? inputs[0].member_at(*position) : only_shape(inputs[0]));
}

Forecast count(const Node& /*node*/, Inputs inputs) {
    const Dim length = inputs[0].length;
    return length.is_constant()
               ? Forecast(Facts::of(tensor_from_integers(ElementType::kInt64, {}, Integers{length.value()})))
               : Forecast();
}

Forecast split(const Node& node, Inputs inputs) {
    if (!inputs[0].shape) {
        return {};
    }
    const auto& parameters = node.parameters.as<SplitToSequenceParameters>();
    const size_t axis = normalize_axis(parameters.axis, inputs[0].shape->size());
    const Dim total = (*inputs[0].shape)[axis];
    const auto part_of_size = [whole = only_shape(inputs[0]), axis](Dim size) {
        Facts part = whole;
        (*part.shape)[axis] = size;
        return part;
    };
    if (node.input(1) == nullptr) {
        Facts part = part_of_size(1);
        if (!parameters.keeps_axis) {
            part.shape->erase(axis);
        }
        return alike_members(part, total);
    }
    const Facts& sizes = inputs[1];
    if (const std::optional<Dims> listed = sizes.symbolic_elements(); listed && sizes.rank() == 1) {
        return sequence_of(static_cast<int64_t>(listed->size()),
                           [=](int64_t position) { return part_of_size((*listed)[position]); });
    }
    const int64_t size = single_integer(sizes).value_or(0);
    if (size <= 0 || !total.is_constant()) {
        return alike_members(part_of_size(Dim()), sizes.dim(0));
    }
    const int64_t full_parts = total.value() / size;
    const int64_t rest = total.value() % size;
    if (rest == 0) {
        return alike_members(part_of_size(size), full_parts);
    }
    return sequence_of(full_parts + 1,
                       [=](int64_t position) { return part_of_size(position < full_parts ? size : rest); });
}

Forecast concatenate(const Node& node, Inputs inputs) {
    const Forecast& sequence = inputs[0];
    Forecast joined(only_shape(sequence));
    if (!joined.shape) {
        return joined;
    }
    Dims& shape = *joined.shape;
    const auto [named_axis, new_axis] = node.parameters.as<ConcatFromSequenceParameters>();
    if (new_axis) {
        shape.insert(normalize_axis(named_axis, shape.size() + 1), sequence.length);
        return joined;
    }
    Dim& total = shape[normalize_axis(named_axis, shape.size())];
    if (sequence.member && sequence.length.value() <= kMostJoinedMembers) {
        total = 0;
        for (int64_t position = 0; position < sequence.length.value(); ++position) {
            total = total + sequence.member(position).dim(named_axis);
        }
    } else {
        total = total * sequence.length;
    }
    return joined;
}

Forecast pass_on(const Node& /*node*/, Inputs inputs) {
    return inputs.empty() ? Forecast() : inputs[0];
}

}  // namespace

Facts Forecast::member_at(int64_t position) const {
    return member ? member(position) : only_shape(*this);
}

Facts only_shape(const Facts& facts) {
    return {.type = facts.type, .shape = facts.shape, .container = facts.container};
}

Forecast either_of(const Forecast& first, const Forecast& second) {
    // An empty sequence has no member to disagree.
    const Facts common = common_shape(is_empty(first) ? second : first, is_empty(second) ? first : second);
    return alike_members(common, first.length == second.length ? first.length : Dim());
}

Forecast sequence_of(int64_t length, std::function<Facts(int64_t position)> member) {
    Facts common = length > 0 ? member(length - 1) : Facts();
    for (int64_t position = 0; position < std::min(length - 1, kMostComparedMembers); ++position) {
        common = common_shape(common, member(position));
    }
    Forecast sequence = alike_members(common, length);
    sequence.member = std::move(member);
    return sequence;
}

std::optional<Forecast> forecast_sequence_operator(const Node& node, std::span<const Forecast> inputs) {
    static const std::map<std::string_view, Forecast (*)(const Node&, Inputs)> kFunctions{
        {"SequenceEmpty", construct}, {"SequenceConstruct", construct},
        {"SequenceInsert", insert},   {"SequenceErase", erase},
        {"SequenceAt", pick},         {"SequenceLength", count},
        {"SplitToSequence", split},   {"ConcatFromSequence", concatenate},
        {"Optional", pass_on},        {"OptionalGetElement", pass_on},
        {"Identity", pass_on},
    };
    const auto found = kFunctions.find(node.op().name);
    return found != kFunctions.end() && !node.op().custom ? std::optional(found->second(node, inputs)) : std::nullopt;
}

}  // namespace sardonyx
