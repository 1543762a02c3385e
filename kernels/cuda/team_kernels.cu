// Compiles the kernels that give each task to a team of threads.

#include "kernels/cuda/device/attention.h"
#include "kernels/cuda/device/block_weights.h"
#include "kernels/cuda/device/reductions.h"
#include "kernels/cuda/device/rows.h"
#include "kernels/cuda/device/tiled_attention.h"
#include "kernels/cuda/launch.cuh"

namespace sardonyx::cuda {

template void launch(const ExtremeSearch<float>&, const Addresses&, const Queue&);
template void launch(const ExtremeSearch<int64_t>&, const Addresses&, const Queue&);
template void launch(const Fold<float>&, const Addresses&, const Queue&);
template void launch(const Fold<int64_t>&, const Addresses&, const Queue&);
template void launch(const PartialAttention&, const Addresses&, const Queue&);
template void launch(const QuantizedVectorProduct&, const Addresses&, const Queue&);
template void launch(const RowNormalization&, const Addresses&, const Queue&);
template void launch(const RowSoftmax&, const Addresses&, const Queue&);
template void launch(const TiledAttention<ElementType::kBFloat16>&, const Addresses&, const Queue&);
template void launch(const TiledAttention<ElementType::kFloat16>&, const Addresses&, const Queue&);
template void launch(const TiledAttention<ElementType::kFloat32>&, const Addresses&, const Queue&);

}  // namespace sardonyx::cuda
