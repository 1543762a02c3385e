#include "graph/onnx/lowering/contrib/cache_coding.h"

#include <strings.h>

#include "core/fail.h"
#include "graph/onnx/lowering/sequence_speller.h"

namespace sardonyx {
namespace {

constexpr double kNibbleValues = 16;
constexpr double kNibbleZero = 8;

}  // namespace

CacheCoding::CacheCoding(const SourceNode& node, std::string_view attribute, size_t scale_input, Builder& builder)
    : builder_(builder),
      bits_(node.attributes.integer("kv_cache_bit_width", 0)),
      shared_heads_(count_attribute(node, "kv_num_heads")),
      group_(count_attribute(node, "num_heads") / shared_heads_) {
    const std::string kind(node.attributes.text(attribute, "NONE"));
    const auto is = [&](const char* name) { return strcasecmp(kind.c_str(), name) == 0; };
    require(is("NONE") || is("PER_TENSOR") || is("PER_CHANNEL"), "attribute '{}' cannot be '{}'", attribute, kind);
    require(is("NONE") == (node.optional_input(scale_input) == nullptr),
            "with a {} of {}, a quantised cache takes {} scales", attribute, kind, is("NONE") ? "no" : "its");
    require(is("NONE") ? bits_ == 0 : bits_ == 4 || bits_ == 8,
            "with a {} of {}, a quantised cache cannot have a kv_cache_bit_width of {}", attribute, kind, bits_);
    if (is("NONE")) {
        return;
    }
    Edge* scales = builder.cast(node.input(scale_input), ElementType::kFloat32);
    scales = builder.reshape(scales, builder.integers(is("PER_TENSOR") ? Integers{1} : Integers{shared_heads_, 1, -1}));
    scales_ = builder.add("Expand", {scales, builder.integers({shared_heads_, 1, 1})});
}

Edge* CacheCoding::encoded(Edge* tokens) const {
    if (!is_quantized()) {
        return tokens;
    }
    SequenceSpeller spell(builder_);
    const double limit = bits_ == 8 ? 128 : kNibbleZero;
    const auto number = [&](double value) { return builder_.scalar(value, scales_); };
    Edge* codes = builder_.add("Round", {builder_.add("Div", {spell.widened(tokens), scales_})});
    codes = spell.standard("Clip", {codes, number(-limit), number(limit - 1)});
    if (bits_ == 8) {
        return builder_.cast(codes, ElementType::kInt8);
    }
    const auto [low, high] = spell.alternate_elements(builder_.add("Add", {codes, number(kNibbleZero)}));
    return builder_.cast(builder_.add("Add", {low, builder_.add("Mul", {high, number(kNibbleValues)})}),
                         ElementType::kUInt8);
}

Edge* CacheCoding::codes_in(Edge* cache) const {
    if (!is_quantized() || bits_ == 8) {
        return cache;
    }
    SequenceSpeller spell(builder_);
    Edge* codes = builder_.cast(spell.unpacked(cache, bits_), ElementType::kInt8);
    return builder_.add("Sub", {codes, builder_.scalar(kNibbleZero, codes)});
}

Edge* CacheCoding::scaled(Edge* heads) const {
    if (!is_quantized()) {
        return heads;
    }
    Edge* repeated = builder_.add("Expand", {scales_, builder_.integers({1, group_, 1})});
    repeated = builder_.reshape(repeated, builder_.integers({shared_heads_ * group_, 1, -1}));
    return builder_.add("Mul", {SequenceSpeller(builder_).widened(heads), repeated});
}

}  // namespace sardonyx
