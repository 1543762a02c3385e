#pragma once

#include <deque>
#include <memory>

#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

class SizedPlan;

/// Owns those plans of a session whose tables grow with their tensors, as a long Fourier transform's do. Their segments
/// only refer to them, so that one budget holds for all segments and subgraphs. Any thread may use it.
class LargePlans {
public:
    /// A `memory_limit` of 0 is none.
    explicit LargePlans(size_t memory_limit);

    /// Whether tables are more than those that any plan of so many instructions has.
    static bool are_large(size_t table_bytes, size_t instructions);

    /// Drops the oldest plans to make room. One that would not fit even then is kept alone, unless there is a memory
    /// limit.
    void keep(std::shared_ptr<const SizedPlan> plan, size_t table_bytes);

    void release();

private:
    struct Entry {
        std::shared_ptr<const SizedPlan> plan;
        size_t table_bytes;
    };

    bool is_limited_;
    size_t budget_;
    ForkSafeMutex mutex_;
    std::deque<Entry> entries_;
    size_t total_bytes_ = 0;
};

}  // namespace sardonyx
