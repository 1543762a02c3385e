#include "tools/onnx_run/inputs/image_file.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/onnx_run/inputs/random_inputs.h"
#include "tools/onnx_run/inputs/resampling.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/warn.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::Dimension;
using sardonyx::ElementType;
using sardonyx::Tensor;
using sardonyx::ValueInfo;

constexpr std::int64_t kMaxSide = 1 << 14;

/// How an input holds an image. A size of 0 is open.
struct ImageForm {
    bool has_batch;
    bool channels_first;
    std::int64_t channels;
    std::int64_t height;
    std::int64_t width;
};

bool could_be_channels(const Dimension& axis) {
    return axis.size == 1 || axis.size == 3 || axis.size == 4;
}

ImageForm find_form(const ValueInfo& input, const ImageFlags& flags) {
    const std::vector<Dimension> shape = input.shape.value_or(std::vector<Dimension>(4));
    if (bit_width(input.element_type) == 0 || (shape.size() != 3 && shape.size() != 4)) {
        refuse("input '{}' cannot hold an image, which is a numeric tensor of three or four axes", input.name);
    }
    const std::span<const Dimension> axes = std::span(shape).last(3);
    if (flags.layout.empty() && could_be_channels(axes.front()) == could_be_channels(axes.back())) {
        refuse("the shape of input '{}' does not tell which axis has the channels: give --image-layout", input.name);
    }
    const bool channels_first = flags.layout.empty() ? could_be_channels(axes.front()) : flags.layout == "nchw";
    ImageForm form{.has_batch = shape.size() == 4,
                   .channels_first = channels_first,
                   .channels = axes[channels_first ? 0 : 2].size.value_or(3),
                   .height = axes[channels_first ? 1 : 0].size.value_or(0),
                   .width = axes[channels_first ? 2 : 1].size.value_or(0)};
    if (!could_be_channels({form.channels})) {
        refuse("input '{}' would have {} channels, but an image has 1, 3 or 4", input.name, form.channels);
    }
    if (!flags.size.empty()) {
        const std::vector<std::int64_t> sides = parse_shape(flags.size);
        if (sides.size() > 2 || std::ranges::min(sides) == 0) {
            refuse("--image-size takes one side or HEIGHTxWIDTH, not '{}'", flags.size);
        }
        form.height = sides.front();
        form.width = sides.back();
    }
    if (std::max(form.height, form.width) > kMaxSide) {
        refuse("an image cannot be resized to more than {} pixels a side", kMaxSide);
    }
    return form;
}

bool has_transparency(Image& image) {
    return image.channels() == 4 && image.visit([&](auto samples) {
        for (std::size_t index = 3; index < samples.size(); index += 4) {
            if (samples[index] < image.brightest) {
                return true;
            }
        }
        return false;
    });
}

Image decode(std::string_view bytes, const ValueInfo& input, const ImageForm& form) {
    std::optional<Image> image =
        sardonyx::diagnostics::decode_picture({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
    if (!image) {
        refuse(
            "it cannot be decoded: it is damaged, has over 2^28 pixels, or is not JPEG, PNG, WebP, TIFF, BMP, GIF, "
            "PNM or JPEG 2000");
    }
    if (image->has_more_frames) {
        warn("input '{}' takes only the first frame or page of its image", input.name);
    }
    if (form.channels < 4 && has_transparency(*image)) {
        warn("input '{}' has no alpha channel, so it sees the colours under transparent pixels", input.name);
    }
    return *image;
}

std::vector<double> parse_per_channel(const std::string& text, std::int64_t channels, std::string_view flag) {
    std::vector<double> numbers;
    for (const std::string& piece : split(text, ',')) {
        numbers.push_back(parse_real(trimmed(piece)).value_or(NAN));
    }
    if ((numbers.size() != 1 && std::ssize(numbers) != channels) ||
        !std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); })) {
        refuse("{} takes one number, or one for each of the {} channels, not '{}'", flag, channels, text);
    }
    numbers.resize(channels, numbers.front());
    return numbers;
}

/// What a full pixel becomes before it is normalised.
double find_white(const Image& image, const Tensor& tensor, const ImageFlags& flags) {
    if (onnx_run::is_float(tensor.type())) {
        return flags.white;
    }
    if (image.samples.type() != ElementType::kFloat32) {
        return image.brightest > 255 && bit_width(tensor.type()) > 8 ? 65535 : 255;
    }
    if (!std::ranges::all_of(image.samples.values<float>(),
                             [](float sample) { return sample == std::floor(sample); })) {
        refuse("its pixels are fractions, which the type {} cannot hold", type_name(tensor.type()));
    }
    return 1;
}

/// What a channel of the input takes from an RGB or RGBA pixel.
double pick_channel(std::span<const double> pixel, std::int64_t channel, std::int64_t channels, bool bgr,
                    double opaque) {
    if (channels == 1) {
        // The luma of ITU-R BT.601, whose rounding must not change a grey.
        const bool is_gray = pixel[0] == pixel[1] && pixel[1] == pixel[2];
        return is_gray ? pixel[0] : 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
    }
    if (channel < 3) {
        return pixel[bgr ? 2 - channel : channel];
    }
    return pixel.size() == 4 ? pixel[3] : opaque;
}

/// Writes every `step`-th element from `first` on. The two usual types go the quick way.
void store_levels(std::span<const double> levels, Tensor& tensor, std::size_t first, std::size_t step) {
    const ElementType type = tensor.type();
    const bool is_whole = !onnx_run::is_float(type);
    void* const elements = tensor.mutable_data();
    for (std::size_t index = first; const double level : levels) {
        if (type == ElementType::kFloat32 && std::abs(level) <= std::numeric_limits<float>::max()) {
            static_cast<float*>(elements)[index] = static_cast<float>(level);
        } else if (type == ElementType::kUInt8 && level >= 0 && level <= 255) {
            static_cast<std::uint8_t*>(elements)[index] = static_cast<std::uint8_t>(std::lround(level));
        } else if (!set_number(tensor, index, is_whole ? std::round(level) : level)) {
            refuse("a pixel becomes {}, which does not fit the type {}", level, type_name(type));
        }
        index += step;
    }
}

}  // namespace

void ImageFlags::declare(Flags& flags) {
    flags.option("--image-size", "HEIGHTxWIDTH", size, "Resize images (default: as the model declares)");
    flags.choice("--image-layout", {"nchw", "nhwc"}, layout, "Where the channels are (default: as the model declares)");
    flags.flag("--center-crop", center_crop, "Keep an image's proportions by cutting off its edges");
    flags.flag("--bgr", bgr, "Put blue first and red third");
    flags.amount("--white", "X", white, "The value of a full pixel in a float input (default: 1)");
    flags.option("--mean", "X[,X,X]", mean, "Subtract this from each channel");
    flags.option("--std", "X[,X,X]", deviation, "Then divide each channel by this");
}

Tensor read_image(std::string_view bytes, const ValueInfo& input, const ImageFlags& flags) {
    ImageForm form = find_form(input, flags);
    const std::vector<double> means = parse_per_channel(flags.mean, form.channels, "--mean");
    const std::vector<double> deviations = parse_per_channel(flags.deviation, form.channels, "--std");
    if (std::ranges::count(deviations, 0) > 0) {
        refuse("--std cannot be zero");
    }
    const Image image = decode(bytes, input, form);
    form.height = form.height > 0 ? form.height : image.height();
    form.width = form.width > 0 ? form.width : image.width();

    std::vector<std::int64_t> shape{form.height, form.width};
    shape.insert(form.channels_first ? shape.begin() : shape.end(), form.channels);
    shape.insert(shape.begin(), form.has_batch ? 1 : 0, 1);
    Tensor tensor(input.element_type, shape);

    const auto brightest = static_cast<double>(image.brightest);
    const double white = find_white(image, tensor, flags);
    const std::int64_t depth = image.channels();
    Resampler resampler(image, form.height, form.width, flags.center_crop);
    std::vector<double> levels(form.width);
    for (std::int64_t row = 0; row < form.height; ++row) {
        const std::span<const double> pixels = resampler.row(row);
        for (std::int64_t channel = 0; channel < form.channels; ++channel) {
            for (std::int64_t column = 0; column < form.width; ++column) {
                const double sample =
                    pick_channel(pixels.subspan(column * depth, depth), channel, form.channels, flags.bgr, brightest);
                levels[column] = (sample * white / brightest - means[channel]) / deviations[channel];
            }
            if (form.channels_first) {
                store_levels(levels, tensor, (channel * form.height + row) * form.width, 1);
            } else {
                store_levels(levels, tensor, row * form.width * form.channels + channel, form.channels);
            }
        }
    }
    return tensor;
}

}  // namespace onnx_run
