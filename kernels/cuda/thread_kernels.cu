// Compiles the kernels that give each task to one thread.

#include "kernels/cuda/device/attention.h"
#include "kernels/cuda/device/block_weights.h"
#include "kernels/cuda/device/elementwise.h"
#include "kernels/cuda/device/movement.h"
#include "kernels/cuda/device/reductions.h"
#include "kernels/cuda/device/resize.h"
#include "kernels/cuda/device/token_positions.h"
#include "kernels/cuda/device/windows.h"
#include "kernels/cuda/launch.cuh"

namespace sardonyx::cuda {

template void launch(const AttentionMerge&, const Addresses&, const Queue&);
template void launch(const AxisInterpolation&, const Addresses&, const Queue&);
template void launch(const CacheUpdate&, const Addresses&, const Queue&);
template void launch(const DirectConvolution&, const Addresses&, const Queue&);
template void launch(const FloatMap&, const Addresses&, const Queue&);
template void launch(const IndexedCopy&, const Addresses&, const Queue&);
template void launch(const NearestResize&, const Addresses&, const Queue&);
template void launch(const PaddedCopy&, const Addresses&, const Queue&);
template void launch(const PairRotation&, const Addresses&, const Queue&);
template void launch(const Progression<double>&, const Addresses&, const Queue&);
template void launch(const Progression<int64_t>&, const Addresses&, const Queue&);
template void launch(const RunningFold<float>&, const Addresses&, const Queue&);
template void launch(const RunningFold<int64_t>&, const Addresses&, const Queue&);
template void launch(const ScalarMap<double>&, const Addresses&, const Queue&);
template void launch(const ScalarMap<int64_t>&, const Addresses&, const Queue&);
template void launch(const StridedCopy&, const Addresses&, const Queue&);
template void launch(const TriangleCopy&, const Addresses&, const Queue&);
template void launch(const WeightDecoding&, const Addresses&, const Queue&);
template void launch(const WindowPooling&, const Addresses&, const Queue&);

}  // namespace sardonyx::cuda
