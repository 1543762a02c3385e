#include "kernels/cpu/attention/attention.h"

#include <limits>
#include <optional>

#include "core/tensor/element_traits.h"
#include "kernels/common/attention_geometry.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "tests/kernels/guarded_array.h"
#include "tests/kernels/reference.h"

namespace sardonyx::cpu {
namespace {

using attention_input::Index;
using enum attention_input::Index;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kLowest = std::numeric_limits<float>::lowest();
constexpr int64_t kUnbounded = KeyWindow::kUnbounded;

/// An input of any type and strides, whose elements the test sets and reads as floats.
class Input {
public:
    /// They are multiples of 1/128, which floats of 16 bits hold exactly.
    Input(const Geometry& layout, ElementType type, Sampler& sampler) : floats_(layout, sampler), geometry_(layout) {
        geometry_.type = type;
        for (int64_t index = 0; index < floats_.size(); ++index) {
            floats_[index] = std::round(floats_[index] * 128) / 128;
        }
    }

    [[nodiscard]] const Geometry& geometry() const { return geometry_; }
    [[nodiscard]] int64_t size() const { return floats_.size(); }
    float& operator[](int64_t index) const { return floats_[index]; }

    /// By coordinates that it broadcasts to.
    [[nodiscard]] float& at(const Shape& coordinates) const {
        int64_t index = 0;
        for (size_t axis = 0; axis < geometry_.rank(); ++axis) {
            index = index * geometry_.shape[axis] + (geometry_.shape[axis] > 1 ? coordinates[axis] : 0);
        }
        return floats_[index];
    }

    /// The elements as they now are, in the input's own type.
    const void* encoded() {
        if (geometry_.type == ElementType::kFloat32) {
            return floats_.data();
        }
        int64_t reach = 0;
        for (int64_t index = 0; index < size(); ++index) {
            reach = std::max(reach, std::abs(geometry_.offset_of(index)));
        }
        const auto width = static_cast<int64_t>(element_size(geometry_.type));
        bytes_.assign((2 * reach + 1) * width, std::byte{0xFF});
        for (int64_t index = 0; index < size(); ++index) {
            converter(ElementType::kFloat32, geometry_.type)(&floats_[index], 1,
                                                             &bytes_[(reach + geometry_.offset_of(index)) * width], 1);
        }
        return &bytes_[reach * width];
    }

private:
    GuardedArray floats_;
    Geometry geometry_;
    std::vector<std::byte> bytes_;
};

/// One attention with every option drawn at random, and its definition in float64.
class Case {
public:
    Case(Sampler& sampler, Masking masking, int64_t queries, int64_t keys)
        : sampler_(sampler),
          group_(sampler.one_of({1, 1, 2, 3, 7})),
          scores_{sampler.between(1, 2), sampler.between(1, 2) * group_, queries, keys},
          key_size_(sampler.near({1, 8, 32})),
          value_size_(sampler.near({1, 16, 32, 64})) {
        draw_parameters(masking);
        inputs_[kQueries].emplace(sampler.with_contiguous_rows({scores_[0], scores_[1], queries, key_size_}),
                                  ElementType::kFloat32, sampler);
        draw_tokens();
        draw_positions();
        draw_masks();
    }

    /// Puts NaN in one element of the keys or values.
    void spoil_a_token() {
        const Input& tokens = *inputs_[sampler_.coin() ? kKeys : kValues];
        tokens[sampler_.between(0, tokens.size() - 1)] = kNan;
    }

    void check() {
        SCOPED_TRACE("scores of " + to_string(scores_));
        std::array<Geometry, kSinks + 1> geometries;
        std::array<const void*, kSinks + 1> data{};
        for (size_t index = 0; index < inputs_.size(); ++index) {
            if (std::optional<Input>& input = inputs_[index]; input.has_value()) {
                geometries[index] = input->geometry();
                data[index] = input->encoded();
            }
        }
        const Geometry result = sampler_.with_contiguous_rows({scores_[0], scores_[1], scores_[2], value_size_});
        const AttentionShape shape = attention_shape(parameters_, geometries, {&result, 1});
        const auto floats = [&](size_t input) { return static_cast<const float*>(data[input]); };
        expect_result(expected(), 1e-5 + rounding_of_penalty(), [&](ThreadPool& pool) {
            const Attention attention(shape, pool.thread_count());
            const GuardedArray scratch = GuardedArray::scratch(attention.scratch_size());
            const GuardedArray output(result);
            attention.run({floats(kQueries),
                           data[kKeys],
                           data[kValues],
                           static_cast<const std::uint8_t*>(data[kMask]),
                           {floats(kBias), floats(kSecondBias)},
                           static_cast<const int64_t*>(data[kFirstPositions]),
                           static_cast<const int64_t*>(data[kKeyBounds]),
                           floats(kSinks),
                           output.data()},
                          {}, scratch.bytes(), pool);
            return output.elements();
        });
    }

private:
    void draw_parameters(Masking masking) {
        parameters_ = {.scale = 0.7F,
                       .softcap = sampler_.one_of({0.0F, 0.0F, 1.5F}),
                       .window = {sampler_.one_of<int64_t>({kUnbounded, kUnbounded, 0, 5, 150}),
                                  sampler_.one_of<int64_t>({kUnbounded, 0, 0, 3})},
                       .masking = masking,
                       .shares_heads = true};
        if (masking != Masking::kHides) {
            parameters_.penalty = sampler_.one_of({-2.0F, kUsualPaddingPenalty, kLowest, kMinusInfinity});
        }
        parameters_.zero_nan = !parameters_.hides() && sampler_.coin();
    }

    void draw_tokens() {
        const bool is_cached = sampler_.between(0, 3) > 0;
        for (const auto& [input, size] : {std::pair(kKeys, key_size_), std::pair(kValues, value_size_)}) {
            const Shape shape{sampler_.shrunk({scores_[0]})[0], scores_[1] / group_, scores_[3], size};
            const ElementType type = sampler_.one_of(
                {ElementType::kFloat32, ElementType::kFloat32, ElementType::kFloat16, ElementType::kBFloat16});
            inputs_[input].emplace(is_cached ? sampler_.with_contiguous_rows(shape) : sampler_.strided(shape), type,
                                   sampler_);
        }
    }

    void draw_list(Index input, int64_t count, int64_t low, int64_t high) {
        const Input& list = inputs_[input].emplace(dense({count}), ElementType::kInt64, sampler_);
        for (int64_t index = 0; index < count; ++index) {
            list[index] = static_cast<float>(sampler_.between(low, high));
        }
    }

    void draw_positions() {
        draw_list(kFirstPositions, sampler_.shrunk({scores_[0]})[0], -2, std::max<int64_t>(scores_[3] - scores_[2], 0));
        if (sampler_.coin()) {
            draw_list(kKeyBounds, scores_[0] * sampler_.between(1, 2), 0, scores_[3] + 1);
        }
        if (parameters_.hides() && sampler_.between(0, 3) == 0) {
            inputs_[kSinks].emplace(dense({scores_[1]}), ElementType::kFloat32, sampler_);
        }
    }

    /// Either at random, or after a diagonal as a causal mask has it.
    void mask_some(const Input& input, float masked) {
        const Shape& shape = input.geometry().shape;
        const bool is_scattered = sampler_.coin();
        const int64_t diagonal = sampler_.between(-1, shape[3]);
        for (int64_t index = 0; index < input.size(); ++index) {
            const Shape at = coordinates_of(index, shape);
            input[index] = (is_scattered ? sampler_.coin() : at[3] > at[2] + diagonal) ? masked : input[index] + 2;
        }
    }

    void draw_masks() {
        const auto layout = [&] {
            const Shape shape = sampler_.shrunk(scores_);
            return sampler_.coin() ? dense(shape) : sampler_.strided(shape);
        };
        if (sampler_.coin()) {
            mask_some(inputs_[kMask].emplace(layout(), ElementType::kBool, sampler_), 0);
        }
        if (sampler_.coin()) {
            low_bias_ = sampler_.one_of({-1.0F, -1e4F, kLowest, kMinusInfinity});
            mask_some(inputs_[kBias].emplace(layout(), ElementType::kFloat32, sampler_), low_bias_);
            if (sampler_.between(0, 2) == 0) {
                inputs_[kSecondBias].emplace(layout(), ElementType::kFloat32, sampler_);
            }
        }
    }

    /// A row whose logits are all near -10,000 has them rounded to about a thousandth.
    [[nodiscard]] double rounding_of_penalty() const {
        return parameters_.penalty == kUsualPaddingPenalty || low_bias_ == -1e4F ? 2e-3 : 0;
    }

    [[nodiscard]] double element(Index input, const Shape& at, double fallback) const {
        return inputs_[input] ? inputs_[input]->at(at) : fallback;
    }

    [[nodiscard]] bool is_in_window(const Shape& at) const {
        const int64_t age = static_cast<int64_t>(element(kFirstPositions, at, 0)) + at[2] - at[3];
        return age <= parameters_.window.behind && -age <= parameters_.window.ahead;
    }

    [[nodiscard]] bool is_padding(const Shape& at) const {
        const std::optional<Input>& bounds = inputs_[kKeyBounds];
        const auto key = static_cast<float>(at[3]);
        const bool is_outside =
            bounds && (key >= (*bounds)[at[0]] || (bounds->size() > scores_[0] && key < (*bounds)[scores_[0] + at[0]]));
        return is_outside || element(kMask, at, 1) == 0;
    }

    /// Nothing for a hidden key.
    [[nodiscard]] std::optional<double> logit(const Shape& at, bool sees_more_than_padding) const {
        const bool hides_padding = parameters_.masking == Masking::kHides ||
                                   (sees_more_than_padding && parameters_.penalty <= kUsualPaddingPenalty);
        const bool is_masked = !is_in_window(at) || is_padding(at);
        // In float32, so that two of the lowest number make minus infinity.
        const auto addend = static_cast<float>(element(kBias, at, 0) + element(kSecondBias, at, 0)) +
                            (is_masked ? parameters_.penalty : 0);
        if (parameters_.hides() && (!is_in_window(at) || (is_masked && hides_padding) || addend == kMinusInfinity)) {
            return std::nullopt;
        }
        double score = 0;
        for (int64_t index = 0; index < key_size_; ++index) {
            score += element(kQueries, {at[0], at[1], at[2], index}, 0) *
                     element(kKeys, {at[0], at[1] / group_, at[3], index}, 0) * 0.7F;
        }
        score = parameters_.softcap > 0 ? parameters_.softcap * std::tanh(score / parameters_.softcap) : score;
        return (is_masked && parameters_.masking == Masking::kSelectsPenalty ? 0 : score) + addend;
    }

    [[nodiscard]] std::vector<double> expected_row(Shape at) const {
        bool sees_more_than_padding = false;
        for (at[3] = 0; at[3] < scores_[3]; ++at[3]) {
            sees_more_than_padding |= is_in_window(at) && !is_padding(at);
        }
        std::vector<double> weights;
        std::vector<int64_t> visible;
        for (at[3] = 0; at[3] < scores_[3]; ++at[3]) {
            if (const std::optional<double> found = logit(at, sees_more_than_padding)) {
                weights.push_back(*found);
                visible.push_back(at[3]);
            }
        }
        weights.push_back(element(kSinks, {at[1]}, kMinusInfinity));
        reference_softmax(weights);
        std::vector<double> row(value_size_);
        const bool is_zeroed = parameters_.zero_nan && std::isnan(weights.front());
        for (size_t index = 0; index < visible.size() && !is_zeroed; ++index) {
            for (int64_t column = 0; column < value_size_; ++column) {
                row[column] += weights[index] * element(kValues, {at[0], at[1] / group_, visible[index], column}, 0);
            }
        }
        return row;
    }

    [[nodiscard]] std::vector<double> expected() const {
        const Shape rows{scores_[0], scores_[1], scores_[2], 1};
        std::vector<double> all;
        for (int64_t index = 0; index < element_count(rows); ++index) {
            std::ranges::copy(expected_row(coordinates_of(index, rows)), std::back_inserter(all));
        }
        return all;
    }

    Sampler& sampler_;
    int64_t group_;
    Shape scores_;
    int64_t key_size_;
    int64_t value_size_;
    AttentionParameters parameters_;
    float low_bias_ = 0;
    std::array<std::optional<Input>, kSinks + 1> inputs_;
};

class AttentionKernel : public testing::TestWithParam<Masking> {
protected:
    static void check_cases(int count, std::initializer_list<int64_t> queries, std::initializer_list<int64_t> keys) {
        for (int seed = 0; seed < count; ++seed) {
            SCOPED_TRACE(seed);
            Sampler sampler(seed * 4 + static_cast<int>(GetParam()));
            const int64_t query_count = sampler.near(queries);
            Case attention(sampler, GetParam(), query_count, sampler.near(keys));
            if (seed % 3 == 0) {
                attention.spoil_a_token();
            }
            attention.check();
        }
    }
};

TEST_P(AttentionKernel, DecodesAFewQueries) {
    check_cases(48, {1, 1, 3}, {1, 16, 128, 600});
}

TEST_P(AttentionKernel, TilesManyQueries) {
    check_cases(36, {6, 12, 32}, {1, 8, 32, 140});
}

TEST_P(AttentionKernel, HandlesLongSequences) {
    check_cases(3, {400}, {9});
    check_cases(3, {7}, {1030});
    check_cases(3, {2}, {2100});
}

INSTANTIATE_TEST_SUITE_P(EveryMasking, AttentionKernel,
                         testing::Values(Masking::kHides, Masking::kPenalizesPadding, Masking::kAddsPenalty,
                                         Masking::kSelectsPenalty));

}  // namespace
}  // namespace sardonyx::cpu
