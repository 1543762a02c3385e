#pragma once

#include <string_view>

#include "kernels/cpu/image/image.h"

// EXIF and TIFF number the eight ways in which an image's rows can be stored from 1, which is upright.

namespace sardonyx::cpu {

/// From the EXIF data of a JPEG, PNG, WebP or JPEG 2000 file. It is 1 if there is none, or if that is damaged.
int exif_orientation(std::string_view file);

/// A number that is not an orientation changes nothing.
void turn_upright(Image& image, int orientation);

}  // namespace sardonyx::cpu
