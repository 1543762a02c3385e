// Operators that turn shapes into values, and values into shapes.

#include "graph/ops/tensor/shapes.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.h"
#include "core/rounding.h"
#include "core/tensor/tensor_elements.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

void infer_shape(Inference& call) {
    const auto rank = static_cast<int64_t>(call.rank(0));
    const auto clamped = [&](int64_t axis) {
        return static_cast<size_t>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
    };
    const size_t first = clamped(call.parameters<ShapeParameters>().start);
    const size_t last = std::max(first, clamped(call.parameters<ShapeParameters>().end));
    call.set_shape({static_cast<int64_t>(last - first)});
    call.set_elements(call.shape(0).slice(first, last));
}

void infer_size(Inference& call) {
    call.set_shape({});
    call.set_elements(Dims{product(call.shape(0))});
}

void infer_checked_rank(Inference& call) {
    const Integers& ranks = call.parameters<CheckedRankParameters>().ranks;
    const auto rank = static_cast<int64_t>(call.rank(0));
    if (std::ranges::find(ranks, rank) == ranks.end()) {
        fail(ErrorCode::kInvalidArgument, "the input has {} axes, but must have one of {}", rank, to_string(ranks));
    }
    call.set_shape({});
    call.set_elements(Dims{rank});
}

Dim integer_range_length(int64_t start, int64_t limit, int64_t delta) {
    require(delta != 0, "delta is zero");
    if (delta > 0 ? limit <= start : limit >= start) {
        return 0;
    }
    // Unsigned, because the distance between two int64 values need not be one.
    const auto distance = static_cast<uint64_t>(std::max(start, limit)) - static_cast<uint64_t>(std::min(start, limit));
    const uint64_t step = delta > 0 ? static_cast<uint64_t>(delta) : 0 - static_cast<uint64_t>(delta);
    const uint64_t length = ceil_divide(distance, step);
    return length > std::numeric_limits<int64_t>::max() ? Dim() : Dim(static_cast<int64_t>(length));
}

Dim float_range_length(double start, double limit, double delta) {
    constexpr double kMaxLength = 0x1p62;
    const double length = (limit - start) / delta;
    require(delta != 0 && length < kMaxLength, "there is no range from {} to {} in steps of {}", start, limit, delta);
    return static_cast<int64_t>(std::ceil(std::max(length, 0.0)));
}

void infer_range(Inference& call) {
    for (size_t index = 0; index < 3; ++index) {
        require(!differ(product(call.shape(index)), 1), "input {} must be a scalar", index);
    }
    call.set_shape({Dim()});
    if (is_float(call.input(0).type)) {
        const std::optional<double> start = call.input(0).single_number();
        const std::optional<double> limit = call.input(1).single_number();
        const std::optional<double> delta = call.input(2).single_number();
        if (start && limit && delta) {
            call.set_shape({float_range_length(*start, *limit, *delta)});
        }
        return;
    }
    const auto scalar = [&](size_t index) { return call.input(index).symbolic_elements().value_or(Dims(1))[0]; };
    const Dim start = scalar(0);
    const Dim limit = scalar(1);
    const Dim delta = scalar(2);
    if (!delta.is_constant()) {
        return;
    }
    const int64_t step = delta.value();
    const Dim distance = step > 0 ? limit - start : start - limit;
    Dim length;
    if (!distance.is_unknown() && step != 0 && step != std::numeric_limits<int64_t>::min()) {
        length = ceil_divide(maximum(distance, 0), std::abs(step));
    } else if (start.is_constant() && limit.is_constant()) {
        length = integer_range_length(start.value(), limit.value(), step);
    }
    call.set_shape({length});
    if (length.is_fixed() && length <= static_cast<int64_t>(kMaxRank) && !start.is_fixed()) {
        Dims positions(length.value());
        for (int64_t index = 0; index < length.value(); ++index) {
            positions[index] = start + delta * index;
        }
        call.set_elements(positions);
    }
}

void infer_scalar(Inference& call) {
    call.set_shape({});
}

void infer_non_zero(Inference& call) {
    call.set_shape({static_cast<int64_t>(call.rank(0)), call.input(1).symbolic_elements().value_or(Dims(1))[0]});
}

}  // namespace

std::vector<Operator> shape_operators() {
    constexpr auto kGivesInt64 = always<ElementType::kInt64>;
    constexpr InputRule kBound{.decides_shape = true};
    return {
        {.name = "Shape",
         .inputs = {kData},
         .data_types = is_any_type,
         .defaults = ShapeParameters(),
         .result_type = kGivesInt64,
         .infer = infer_shape,
         .reads_only_shape = true},
        {.name = "Size",
         .inputs = {kData},
         .data_types = is_any_type,
         .result_type = kGivesInt64,
         .infer = infer_size,
         .reads_only_shape = true},
        // The rank of its input, which must be among `ranks`.
        {.name = "CheckedRank",
         .inputs = {kData},
         .data_types = is_any_type,
         .result_type = kGivesInt64,
         .infer = infer_checked_rank,
         .reads_only_shape = true,
         .internal = true},
        {.name = "Range", .inputs = {kBound, kBound, kBound}, .data_types = is_number, .infer = infer_range},

        // A shape that depends on data takes two nodes: one counts, and the other is planned from the count.
        {.name = "CountTrue",
         .inputs = {kCondition},
         .result_type = kGivesInt64,
         .infer = infer_scalar,
         .internal = true},
        {.name = "NonZero", .inputs = {kCondition, kSizes}, .result_type = kGivesInt64, .infer = infer_non_zero},
    };
}

}  // namespace sardonyx
