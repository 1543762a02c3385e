// Operators that read an image at points or within boxes that are themselves data.

#include "graph/ops/nn/image_sampling.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

void infer_grid_sample(Inference& call) {
    const Dims& image = call.shape(0);
    const Dims& grid = call.shape(1);
    require(image.size() >= 3 && grid.size() == image.size(), "the input and the grid must have one rank of 3 or more");
    require(!differ(image[0], grid[0]), "the input has {} images, but the grid {}", image[0].value(), grid[0].value());
    require(!differ(grid.back(), std::ssize(image) - 2), "a point of the grid has {} coordinates, but needs {}",
            grid.back().value(), image.size() - 2);
    Dims shape{more_precise(image[0], grid[0]), image[1]};
    shape.append(grid.slice(1, grid.size() - 1));
    require(product(image.from(2)) != 0 || !differ(product(shape), 0), "an empty image cannot be sampled");
    call.set_shape(shape);
}

void infer_affine_grid(Inference& call) {
    const Dims& theta = call.shape(0);
    const Dim count = product(call.shape(1));
    require(theta.size() == 3, "theta must have three axes");
    if (!count.is_constant()) {
        return;
    }
    require(count == 4 || count == 5, "the size must have 4 or 5 elements, not {}", count.value());
    const Dims size = call.input(1).symbolic_elements().value_or(Dims(static_cast<size_t>(count.value())));
    const Dim axes = count - 2;
    const Dims expected{size[0], axes, axes + 1};
    require(may_be_equal(theta, expected), "theta must have the shape {}", to_string(expected));
    Dims shape{more_precise(theta[0], size[0])};
    shape.append(size.from(2));
    shape.push_back(axes);
    call.set_shape(shape);
}

void set_region_shape(Inference& call, int64_t numbers_per_region) {
    const auto& roi = call.parameters<RoiParameters>();
    require(call.rank(0) == 4, "the input must have four axes");
    require(call.rank(1) == 2 && !differ(call.shape(1)[1], numbers_per_region),
            "the regions must be a matrix with {} columns", numbers_per_region);
    require(roi.height >= 1 && roi.width >= 1, "a region cannot be pooled to {} by {}", roi.height, roi.width);
    call.set_shape({call.shape(1)[0], call.shape(0)[1], roi.height, roi.width});
}

void infer_roi_align(Inference& call) {
    constexpr int64_t kMaxSamplingRatio = 1024;
    set_region_shape(call, 4);
    require(call.rank(2) == 1 && !differ(call.shape(2)[0], call.shape(1)[0]),
            "the batch indices must be a vector with one element for each region");
    const int64_t ratio = call.parameters<RoiParameters>().sampling_ratio;
    require(ratio <= kMaxSamplingRatio, "attribute 'sampling_ratio' cannot be {}", ratio);
}

void infer_max_roi_pool(Inference& call) {
    set_region_shape(call, 5);
}

std::vector<Facts> selected_box_types(const Node& /*node*/) {
    return {{.type = ElementType::kInt64, .shape = Dims{Dim(), 3}}};
}

bool is_box_type(ElementType type) {
    return type == ElementType::kFloat32;
}

}  // namespace

std::vector<Operator> image_sampling_operators() {
    return {
        {.name = "GridSample", .inputs = {kData, kData}, .data_types = is_float, .infer = infer_grid_sample},
        {.name = "AffineGrid", .inputs = {kData, kSizes}, .data_types = is_float, .infer = infer_affine_grid},
        {.name = "RoiAlign", .inputs = {kData, kData, kIndices}, .data_types = is_float, .infer = infer_roi_align},
        {.name = "MaxRoiPool", .inputs = {kData, kData}, .data_types = is_float, .infer = infer_max_roi_pool},
        {.name = "NonMaxSuppression",
         .inputs = {kData, kData, optional(kIndices), kOptionalData, kOptionalData},
         .data_types = is_box_type,
         .output_types = selected_box_types,
         .eager = true},
    };
}

}  // namespace sardonyx
