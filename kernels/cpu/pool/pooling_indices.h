#pragma once

#include "kernels/cpu/conv/window_walk.h"

// Max pooling that tells where each maximum was, and its inverse.

namespace sardonyx::cpu {

/// Pools channels-last floats, doubles or bytes into channels-last maxima and indices. An index counts through the
/// whole input, with the spatial axes in row-major or column-major order. It is -1 for a window of padding alone.
class IndexedMaxPooling {
public:
    IndexedMaxPooling(const Geometry& input, const Window& window, bool column_major, int threads);

    [[nodiscard]] size_t scratch_size() const { return walk_.scratch_size(); }

    void run(const void* input, void* maxima, int64_t* indices, std::byte* scratch, ThreadPool& pool) const;

private:
    template <typename T>
    void pool_span(const WindowWalk::Span& span, const T* input, T* maxima, int64_t* indices) const;

    Geometry input_;
    Geometry numbering_;  // The index of each pixel of an image.
    bool column_major_;
    WindowWalk walk_;
};

/// Writes row-major values where their indices say, and zeros elsewhere. `window` is that of the pooling.
///
/// If the output is larger than the window implies, the indices may count through either shape: a MaxPool gives the
/// former, and the standard's test case has the latter. They are taken to count through the output, unless only the
/// other reading puts each of them inside its own window.
void unpool(const Geometry& values, const Window& window, const Geometry& output, const void* elements,
            const int64_t* indices, void* result);

}  // namespace sardonyx::cpu
