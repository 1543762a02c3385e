#include "kernels/cpu/attention/attention.h"

#include <algorithm>
#include <ranges>

#include "kernels/cpu/attention/flash_attention.h"

namespace sardonyx::cpu {
namespace {

/// Packing a head's keys and values costs about as much as this many queries do without it.
constexpr int64_t kMaxDecodedQueries = 4;

/// More rows than this fill panels for several threads.
constexpr int64_t kMaxDecodedRows = 128;

/// The keys of a step are cut up until there are this many tasks. It is not a multiple of the threads, because the cuts
/// decide the order of a sum.
constexpr int64_t kDecodingTasks = 32;

/// Shorter streams of tokens end before the processor has learnt to fetch them ahead.
constexpr int64_t kMinPartKeys = 512;

/// So few keys are joined first and then read in one go, which saves more than reading them from the past would.
constexpr int64_t kFewKeys = 128;

/// The rows of a task, with their sums, stay in the second-level cache.
constexpr int64_t kMaxTaskRows = 384;

constexpr int64_t kTasksPerThread = 6;

/// Each part of a head's rows packs the keys and values again, which costs about half a panel. So where no cut gives
/// every thread several tasks, this takes the one that ends soonest.
int64_t count_parts(int64_t heads, int64_t panels, int64_t threads) {
    if (const int64_t wanted = threads > 1 ? ceil_divide(threads * kTasksPerThread, heads) : 1; wanted <= panels) {
        return wanted;
    }
    const auto time_of = [&](int64_t parts) {
        return ceil_divide(heads * parts, threads) * (2 * ceil_divide(panels, parts) + 1);
    };
    return std::ranges::min(std::views::iota(int64_t{1}, std::max<int64_t>(panels, 1) + 1), {}, time_of);
}

/// Takes parts from both ends in turn. Causality makes later rows costlier, and so any run of tasks is of even cost.
int64_t from_both_ends(int64_t index, int64_t count) {
    return index % 2 == 0 ? count - 1 - index / 2 : index / 2;
}

Tokens past_tokens(const CacheUpdate& join, const Tokens& present, int64_t head) {
    const CacheShape& cache = join.shape;
    const int64_t offset = CacheShape::offset(cache.past, head / cache.heads, head % cache.heads, 0);
    return {present.type(), join.past, offset, {cache.past[2], 1}, cache.size};
}

/// Copies each block of the past to the present just after reading it, while it is in the processor's cache.
void attend_and_join(FlashDecoding& decoding, const SharedHead& head, int64_t index, std::span<const CacheUpdate> joins,
                     KeyRange slots, const PartialSums& partial) {
    const SharedHead earlier =
        head.reading(past_tokens(joins[0], head.keys(), index), past_tokens(joins[1], head.values(), index));
    const int64_t past_length =
        slots.size() > kFewKeys ? std::min(joins[0].shape.past_capacity, joins[1].shape.past_capacity) : 0;
    for (int64_t first = slots.begin; first < slots.end; first += FlashDecoding::kBlockKeys) {
        const KeyRange block = slots.within({first, first + FlashDecoding::kBlockKeys});
        decoding.attend(earlier, block.within({0, past_length}), partial);
        for (const CacheUpdate& join : joins) {
            join.write(index, join.shape.past_capacity, block);
        }
        decoding.attend(head, block.within({past_length, block.end}), partial);
    }
}

}  // namespace

Attention::Attention(const AttentionShape& shape, int threads)
    : shape_(shape),
      threads_(threads),
      is_decoding_(shape.query_count <= kMaxDecodedQueries && shape.rows() <= kMaxDecodedRows &&
                   shape.keys.column == 1 && shape.values.column == 1) {
    const int64_t heads = std::max<int64_t>(head_count(), 1);
    Workspace workspace;
    if (is_decoding_) {
        parts_ = std::min(ceil_divide(kDecodingTasks, heads), shape.key_count / kMinPartKeys + 1);
        PartialSums::take(workspace, shape.rows(), shape.value_size);
        partial_bytes_ = workspace.size();
        const FlashDecoding measured(shape, shape.rows(), workspace);
    } else {
        const int64_t width = vector_kernels().panel_width;
        const int64_t panels = ceil_divide(shape.rows(), width);
        parts_ = std::max({count_parts(heads, panels, threads), ceil_divide(panels, kMaxTaskRows / width), int64_t{1}});
        panels_per_part_ = ceil_divide(panels, parts_);
        const FlashAttention measured(shape, panels_per_part_, workspace);
    }
    thread_bytes_ = workspace.size();
}

size_t Attention::scratch_size() const {
    const int64_t partials = parts_ > 1 ? checked_multiply(head_count() * parts_, partial_bytes_) : 0;
    return static_cast<size_t>(checked_add(checked_multiply(threads_, thread_bytes_), partials));
}

/// Whether each head of a cache is read by one shared head, and not by several through broadcasting.
bool Attention::reads_just(const CacheShape& cache) const {
    return cache.entries == shape_.entries && cache.entries == shape_.entry_sizes[0] &&
           cache.heads == shape_.shared_heads && cache.capacity >= shape_.key_count;
}

void Attention::run(const AttentionOperands& operands, std::span<const CacheUpdate> joins, std::byte* scratch,
                    ThreadPool& pool) const {
    const bool has_result = head_count() > 0 && shape_.rows() > 0 && shape_.value_size > 0;
    const auto can_join_meanwhile = [&](const CacheUpdate& join) {
        return has_result && is_decoding_ && reads_just(join.shape) &&
               join.shape.capacity == joins.front().shape.capacity;
    };
    if (!std::ranges::all_of(joins, can_join_meanwhile)) {
        for (const CacheUpdate& join : joins) {
            join.concatenate(pool);
        }
        joins = {};
    }
    if (has_result && is_decoding_) {
        decode(operands, joins, scratch, pool);
    } else if (has_result) {
        attend_in_tiles(operands, scratch, pool);
    }
}

void Attention::attend_in_tiles(const AttentionOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const int64_t width = vector_kernels().panel_width;
    const int64_t panels = ceil_divide(shape_.rows(), width);
    const auto first_row_of = [&](int64_t part) { return std::min(panels * part / parts_ * width, shape_.rows()); };
    const int64_t keys = SharedHead(shape_, operands, 0).reach().size() + 1;
    const int64_t cost = (shape_.rows() / parts_ + 8) * keys * (shape_.key_size + shape_.value_size + 32) / 16;
    pool.parallel_for(head_count() * parts_, cost, [&](WorkRange range) {
        Workspace workspace(scratch + range.thread * thread_bytes_);
        FlashAttention attention(shape_, panels_per_part_, workspace);
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t part = from_both_ends(task % parts_, parts_);
            attention.run(SharedHead(shape_, operands, task / parts_), first_row_of(part),
                          first_row_of(part + 1) - first_row_of(part));
        }
    });
}

void Attention::decode(const AttentionOperands& operands, std::span<const CacheUpdate> joins, std::byte* scratch,
                       ThreadPool& pool) const {
    const auto slots_of = [&](const SharedHead& head) {
        return joins.empty() ? head.reach() : KeyRange{0, joins.front().shape.capacity};
    };
    int64_t longest = 1;
    for (int64_t entry = 0; entry < shape_.entries; ++entry) {
        longest = std::max(longest, slots_of(SharedHead(shape_, operands, entry * shape_.shared_heads)).size());
    }
    const int64_t parts = std::min(parts_, ceil_divide(longest, kMinPartKeys));
    const auto stored_sums = [&](int64_t task) {
        Workspace stored(scratch + threads_ * thread_bytes_ + task * partial_bytes_);
        return PartialSums::take(stored, shape_.rows(), shape_.value_size);
    };

    // A token costs a cycle for each few elements that come from memory, and less for each row that it meets.
    const int64_t token_size = shape_.key_size + shape_.value_size;
    const int64_t token_cost = token_size * (joins.empty() ? 1 : 2) / 8 + shape_.rows() * (token_size + 64) / 32;
    pool.parallel_for(head_count() * parts, ceil_divide(longest, parts) * token_cost, [&](WorkRange range) {
        Workspace workspace(scratch + range.thread * thread_bytes_);
        const PartialSums own_sums = PartialSums::take(workspace, shape_.rows(), shape_.value_size);
        FlashDecoding decoding(shape_, shape_.rows(), workspace);
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t part = task % parts;
            const SharedHead head(shape_, operands, task / parts);
            const KeyRange slots = slots_of(head);
            const KeyRange share{slots.begin + slots.size() * part / parts,
                                 slots.begin + slots.size() * (part + 1) / parts};
            const PartialSums partial = parts > 1 ? stored_sums(task) : own_sums;
            decoding.start(head, partial, part == 0);
            if (joins.empty()) {
                decoding.attend(head, share, partial);
            } else {
                attend_and_join(decoding, head, task / parts, joins, share, partial);
            }
            if (parts == 1) {
                decoding.finish(head, 1, [&](int64_t /*part*/) { return own_sums; });
            }
        }
    });
    const int64_t merge_cost = parts * shape_.rows() * (shape_.value_size / 4 + 32);
    pool.parallel_for(parts > 1 ? head_count() : 0, merge_cost, [&](WorkRange range) {
        Workspace workspace(scratch + range.thread * thread_bytes_);
        FlashDecoding decoding(shape_, shape_.rows(), workspace);
        for (int64_t index = range.begin; index < range.end; ++index) {
            decoding.finish(SharedHead(shape_, operands, index), parts,
                            [&](int64_t part) { return stored_sums(index * parts + part); });
        }
    });
}

}  // namespace sardonyx::cpu
