#include "kernels/cpu/attention/live_rows.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "core/memory/counted_vector.h"
#include "core/tensor/geometry.h"
#include "core/tensor/tensor_elements.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/attention.h"

namespace sardonyx::cpu {
namespace {

using std::int64_t;

/// Beside a key with a bias above this, one with `kUsualPaddingPenalty` has no weight.
constexpr float kLeastClearBias = -1000;

/// A tensor of bool or float32 with the axes [batch, heads, queries, keys], which repeats along those of size one.
class Term {
public:
    Term(const Tensor& tensor, const Shape& shape) : tensor_(tensor), geometry_(Geometry::dense(tensor.type(), shape)) {
        for (size_t axis = 0; axis < geometry_.rank(); ++axis) {
            geometry_.strides[axis] *= shape[axis] > 1 ? 1 : 0;
        }
    }

    [[nodiscard]] bool fits(int64_t batch, int64_t sequence) const {
        const auto is_one_or = [&](size_t axis, int64_t size) {
            return geometry_.shape[axis] == 1 || geometry_.shape[axis] == size;
        };
        return geometry_.rank() == 4 && is_one_or(0, batch) && is_one_or(2, sequence) && is_one_or(3, sequence);
    }

    [[nodiscard]] bool hides_from_all(int64_t entry, int64_t key) const {
        checkpoint(geometry_.shape[1] * geometry_.shape[2]);
        for (int64_t head = 0; head < geometry_.shape[1]; ++head) {
            for (int64_t query = 0; query < geometry_.shape[2]; ++query) {
                if (!(bias(entry, head, query, key) <= kUsualPaddingPenalty)) {
                    return false;
                }
            }
        }
        return true;
    }

    [[nodiscard]] bool shows_to_itself(int64_t entry, int64_t token) const {
        for (int64_t head = 0; head < geometry_.shape[1]; ++head) {
            if (!(bias(entry, head, token, token) >= kLeastClearBias)) {
                return false;
            }
        }
        return true;
    }

private:
    [[nodiscard]] float bias(int64_t entry, int64_t head, int64_t query, int64_t key) const {
        const Strides& strides = geometry_.strides;
        const int64_t offset = entry * strides[0] + head * strides[1] + query * strides[2] + key * strides[3];
        if (geometry_.type == ElementType::kFloat32) {
            return static_cast<const float*>(tensor_.data())[offset];
        }
        return static_cast<const std::uint8_t*>(tensor_.data())[offset] != 0 ? 0 : kMinusInfinity;
    }

    Tensor tensor_;
    Geometry geometry_;
};

Shape with_rank(const Tensor& tensor, size_t rank) {
    Shape shape(tensor.shape());
    while (shape.size() < rank) {
        shape.insert(0, 1);
    }
    return shape;
}

class Visibility {
public:
    Visibility(const KeyMasking& masking, int64_t batch) : batch_(batch) {
        for (const Tensor* term : masking.terms) {
            if (term != nullptr) {
                terms_.emplace_back(*term, with_rank(*term, 4));
            }
        }
        if (masking.bounds != nullptr) {
            bounds_ = to_integers(*masking.bounds);
        }
    }

    [[nodiscard]] bool fits(int64_t sequence) const {
        return (bounds_.empty() || std::ssize(bounds_) >= batch_) &&
               std::ranges::all_of(terms_, [&](const Term& term) { return term.fits(batch_, sequence); });
    }

    [[nodiscard]] bool is_seen(int64_t entry, int64_t key) const {
        return is_in_bounds(entry, key) &&
               std::ranges::none_of(terms_, [&](const Term& term) { return term.hides_from_all(entry, key); });
    }

    [[nodiscard]] bool sees_itself(int64_t entry, int64_t token) const {
        return is_in_bounds(entry, token) &&
               std::ranges::all_of(terms_, [&](const Term& term) { return term.shows_to_itself(entry, token); });
    }

private:
    [[nodiscard]] bool is_in_bounds(int64_t entry, int64_t key) const {
        const bool has_starts = std::ssize(bounds_) == 2 * batch_;
        return bounds_.empty() || (key < bounds_[entry] && (!has_starts || key >= bounds_[batch_ + entry]));
    }

    int64_t batch_;
    std::vector<Term> terms_;
    std::vector<int64_t> bounds_;
};

/// Whether a token has a weight in any element of its row, or may have for all that an odd shape tells.
bool has_weight(const Tensor& weights, int64_t batch, int64_t sequence, int64_t entry, int64_t token) {
    const Shape shape = with_rank(weights, 3);
    if (shape.size() != 3 || (shape[0] != 1 && shape[0] != batch) || shape[1] != sequence) {
        return true;
    }
    const auto* row =
        static_cast<const std::uint8_t*>(weights.data()) + (entry % shape[0] * sequence + token) * shape[2];
    return std::any_of(row, row + shape[2], std::identity());
}

int64_t broadcast_batch(int64_t batch, std::span<const KeyMasking> maskings) {
    for (const KeyMasking& masking : maskings) {
        for (const Tensor* term : masking.terms) {
            batch = batch == 1 && term != nullptr && term->shape().size() == 4 ? term->shape()[0] : batch;
        }
    }
    return batch;
}

/// Numbers the live tokens, of which each text has at least one.
LiveRows list_rows(std::span<const std::uint8_t> is_live, const Tensor& is_token) {
    const int64_t sequence = is_token.shape()[1];
    LiveRows result{Tensor::uninitialized(ElementType::kInt64, {std::ranges::count(is_live, 1)}),
                    Tensor::uninitialized(ElementType::kInt64, is_token.shape()), is_token};
    const std::span<int64_t> rows = result.rows.mutable_values<int64_t>();
    const std::span<int64_t> slots = result.slots.mutable_values<int64_t>();
    int64_t count = 0;
    int64_t first_of_text = 0;
    for (int64_t row = 0; row < std::ssize(is_live); ++row) {
        first_of_text = row % sequence == 0 ? count : first_of_text;
        slots[row] = is_live[row] != 0 ? count : first_of_text;
        if (is_live[row] != 0) {
            rows[count++] = row;
        }
    }
    return result;
}

}  // namespace

LiveRows find_live_rows(int64_t batch, int64_t sequence, std::span<const KeyMasking> maskings,
                        const PooledTokens& pooled) {
    batch = broadcast_batch(batch, maskings);
    std::vector<Visibility> views;
    for (const KeyMasking& masking : maskings) {
        views.emplace_back(masking, batch);
    }
    const bool is_understood = std::ranges::all_of(views, [&](const Visibility& view) { return view.fits(sequence); });

    Tensor tokens = Tensor::uninitialized(ElementType::kBool, {batch, sequence});
    const std::span<bool> is_token = tokens.mutable_values<bool>();
    CountedVector<std::uint8_t> is_live(is_token.size());
    for (int64_t entry = 0; entry < batch; ++entry) {
        const std::span text = std::span(is_live).subspan(entry * sequence, sequence);
        bool is_whole = !is_understood;
        for (int64_t token = 0; token < sequence; ++token) {
            const auto sees = [&](const Visibility& view) { return view.is_seen(entry, token); };
            const auto is_here = [&](int64_t position) { return position == token || position == token - sequence; };
            const auto sees_itself = [&](const Visibility& view) { return view.sees_itself(entry, token); };
            const bool is_seen = !is_understood || std::ranges::any_of(views, sees);
            is_token[entry * sequence + token] = is_seen;
            const bool is_pooled =
                std::ranges::any_of(pooled.positions, is_here) ||
                (pooled.weights != nullptr && has_weight(*pooled.weights, batch, sequence, entry, token));
            text[token] = is_seen || is_pooled ? 1 : 0;
            is_whole = is_whole || (text[token] != 0 && !std::ranges::all_of(views, sees_itself));
        }
        if (is_whole || std::ranges::count(text, 1) == 0) {
            std::ranges::fill(text, 1);
        }
    }
    return list_rows(is_live, tokens);
}

}  // namespace sardonyx::cpu
