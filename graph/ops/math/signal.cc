// Fourier transforms, and the windows and filter banks that go with them. The last axis of a signal holds its real
// part and, if it has two elements, its imaginary part.

#include "graph/ops/math/signal.h"

#include "core/fail.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

void require_scalar(const Inference& call, size_t index, std::string_view name) {
    require(!differ(product(call.shape(index)), 1), "{} must be a scalar", name);
}

/// The one element of an integer input, as far as it is known.
Dim scalar_size(const Inference& call, size_t index, std::string_view name, int64_t least) {
    require_scalar(call, index, name);
    const std::optional<Integers> elements = call.integers(index);
    if (!elements) {
        return {};
    }
    require(elements->front() >= least, "{} is {}, but must be at least {}", name, elements->front(), least);
    return elements->front();
}

void require_real_or_complex(const Dim& parts) {
    require(!parts.is_constant() || parts == 1 || parts == 2, "the last axis must have the size 1 or 2, not {}",
            parts.value());
}

void require_samples(const Dim& length) {
    require(!length.is_constant() || length.value() > 0, "a transform cannot have the length {}", length.value());
}

/// The frequencies that are not conjugates of others.
Dim unique_bins(const Dim& length) {
    return length.is_constant() ? Dim(length.value() / 2 + 1) : Dim();
}

void infer_dft(Inference& call) {
    require(call.rank(0) >= 2, "the input must have at least two axes");
    Dims shape = call.shape(0);
    const auto [inverse, onesided] = call.parameters<FourierParameters>();
    require_real_or_complex(shape.back());
    require(!onesided || !differ(shape.back(), inverse ? 2 : 1), "a onesided {} needs {} input",
            inverse ? "inverse" : "transform", inverse ? "complex" : "real");
    shape.back() = onesided && inverse ? 1 : 2;

    if (const std::optional<size_t> axis = dft_axis(call)) {
        const Dim length = dft_length(call, *axis);
        require_samples(length);
        shape[*axis] = onesided && !inverse ? unique_bins(length) : length;
    } else {
        std::fill(shape.begin(), shape.end() - 1, Dim());
    }
    call.set_shape(shape);
}

void infer_stft(Inference& call) {
    // PyTorch leaves off the last axis of a real signal.
    const Dims& signal = call.shape(0);
    require(signal.size() == 2 || signal.size() == 3, "the signal must have two or three axes");
    require_real_or_complex(signal.size() == 3 ? signal[2] : 1);
    const Dim step = scalar_size(call, 1, "frame_step", 1);
    const Dim length = stft_frame_length(call);
    require_samples(length);

    if (length > signal[1]) {
        fail(ErrorCode::kInvalidArgument, "a frame of {} samples is longer than the signal of {}", to_string(length),
             to_string(signal[1]));
    }
    const Dim frames = (signal[1] - length) / step + 1;
    call.set_shape(
        {signal[0], frames, call.parameters<FourierParameters>().onesided ? unique_bins(length) : length, 2});
}

void infer_cosine_window(Inference& call) {
    call.set_shape({scalar_size(call, 0, "size", 0)});
}

void infer_mel_weights(Inference& call) {
    scalar_size(call, 2, "sample_rate", 1);
    require_scalar(call, 3, "lower_edge_hertz");
    require_scalar(call, 4, "upper_edge_hertz");
    call.set_shape({unique_bins(scalar_size(call, 1, "dft_length", 1)), scalar_size(call, 0, "num_mel_bins", 0)});
}

}  // namespace

std::optional<size_t> dft_axis(const Inference& call) {
    const size_t rank = call.rank(0);
    const Dim given = call.has(2) ? scalar_size(call, 2, "axis", -static_cast<int64_t>(rank)) : Dim(-2);
    if (!given.is_constant()) {
        return std::nullopt;
    }
    const size_t axis = normalize_axis(given.value(), rank);
    require(axis + 1 < rank, "axis {} holds the real and imaginary parts", given.value());
    return axis;
}

Dim dft_length(const Inference& call, size_t axis) {
    if (call.has(1)) {
        return scalar_size(call, 1, "dft_length", 1);
    }
    const Dim& size = call.shape(0)[axis];
    const auto [inverse, onesided] = call.parameters<FourierParameters>();
    return onesided && inverse ? (size - 1) * 2 : size;
}

Dim stft_frame_length(const Inference& call) {
    if (!call.has(2)) {
        return call.has(3) ? scalar_size(call, 3, "frame_length", 1) : call.shape(0)[1];
    }
    require(call.rank(2) == 1, "the window must have one axis");
    const Dim window = call.shape(2)[0];
    const Dim length = call.has(3) ? scalar_size(call, 3, "frame_length", 1) : window;
    require(!differ(window, length), "the window has {} samples, but a frame has {}", window.value(), length.value());
    return more_precise(length, window);
}

std::vector<Operator> signal_operators() {
    constexpr auto kGivesFloat64 = always<ElementType::kFloat64>;
    return {
        {.name = "DFT", .inputs = {kData, kOptionalSizes, kOptionalSizes}, .data_types = is_float, .infer = infer_dft},
        {.name = "STFT",
         .inputs = {kData, kSizes, kOptionalData, kOptionalSizes},
         .data_types = is_float,
         .infer = infer_stft},
        {.name = "CosineWindow",
         .inputs = {kSizes},
         .result_type = kGivesFloat64,
         .infer = infer_cosine_window,
         .internal = true},
        {.name = "MelWeightMatrix",
         .inputs = {kSizes, kSizes, kSizes, kData, kData},
         .data_types = is_float,
         .result_type = kGivesFloat64,
         .infer = infer_mel_weights},
    };
}

}  // namespace sardonyx
