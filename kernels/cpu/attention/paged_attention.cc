#include "kernels/cpu/attention/paged_attention.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "core/fail.h"
#include "kernels/cpu/attention/workspace.h"
#include "kernels/cpu/elementwise/element_reader.h"

namespace sardonyx::cpu {
namespace {

/// Up to so many rows wait for memory more than for arithmetic, and are few enough to store a partial for each page.
constexpr int64_t kFewRows = 48;

/// The queries and partials of so many rows stay in the second-level cache, beside the page that they share.
constexpr int64_t kBlockRows = 16 * kPageTileRows;

struct Run {
    int64_t sequence;
    int64_t first_token;
    KeyRange positions;
    KeyRange pages;  ///< Those that some row sees.
    int64_t rows;
    int64_t first_task;
    int64_t first_partial;
};

/// Runs that are shared out in one way.
struct RunList {
    Run* runs;
    int64_t count = 0;
    int64_t tasks = 0;

    void add(Run run, int64_t own_tasks) {
        run.first_task = tasks;
        runs[count++] = run;
        tasks += own_tasks;
    }

    [[nodiscard]] const Run& of_task(int64_t task) const {
        return *std::prev(std::ranges::upper_bound(runs, runs + count, task, {}, &Run::first_task));
    }
};

template <typename Word>
void scatter(const void* elements, int64_t count, void* column) {
    for (int64_t index = 0; index < count; ++index) {
        std::memcpy(static_cast<Word*>(column) + index * kPageTokens, static_cast<const Word*>(elements) + index,
                    sizeof(Word));
    }
}

}  // namespace

class PagedAttention::Call {
public:
    Call(const PagedAttention& shape, const PagedOperands& operands, Workspace& workspace)
        : shape_(shape),
          layout_(shape.layout_),
          partial_{layout_.value_stride()},
          operands_(operands),
          element_size_(static_cast<int64_t>(element_size(layout_.type))),
          short_runs_{workspace.take<Run>(shape.sequences_)},
          long_runs_{workspace.take<Run>(shape.sequences_)},
          own_partials_(workspace.take(shape.threads_ * (kBlockRows + kPageTileRows), partial_.size())),
          stored_partials_(
              workspace.take(std::min(shape.all_tokens_ * shape.group_, shape.sequences_ * kFewRows) * layout_.heads,
                             shape.page_count_ * partial_.size())) {}

    void run(ThreadPool& pool) {
        list_runs();
        const int64_t token_size = layout_.key_size + layout_.value_size;
        pool.parallel_for(short_runs_.tasks, kPageTokens * token_size / 2, [&](WorkRange range) {
            for (int64_t task = range.begin; task < range.end; ++task) {
                attend_to_one_page(task);
            }
        });
        const int64_t short_heads = short_runs_.count * layout_.heads;
        const int64_t merge_cost = stored_count_ / std::max<int64_t>(short_heads, 1) * (partial_.size() / 2);
        pool.parallel_for(short_heads, merge_cost, [&](WorkRange range) {
            for (int64_t task = range.begin; task < range.end; ++task) {
                merge_pages(short_runs_.runs[task / layout_.heads], task % layout_.heads, own_partials(range.thread));
            }
        });
        for (const Run& run : std::span(long_runs_.runs, long_runs_.count)) {
            const int64_t first_page = run.positions.begin / kPageTokens;
            pool.parallel_for((run.pages.end - first_page) * layout_.heads, kPageTokens * token_size,
                              [&](WorkRange range) {
                                  for (int64_t task = range.begin; task < range.end; ++task) {
                                      write_fresh(run, task % layout_.heads, first_page + task / layout_.heads);
                                  }
                              });
        }
        pool.parallel_for(long_runs_.tasks, kBlockRows * token_size * kPageTokens * (shape_.page_count_ + 1) / 32,
                          [&](WorkRange range) {
                              for (int64_t task = range.begin; task < range.end; ++task) {
                                  attend_with_block(task, own_partials(range.thread));
                              }
                          });
    }

private:
    void list_runs() {
        int64_t token = 0;
        for (int64_t sequence = 0; sequence < shape_.sequences_; ++sequence) {
            const KeyRange positions{operands_.first_positions[sequence], operands_.key_bounds[sequence]};
            require(positions.begin >= 0 && !positions.empty() && positions.end <= shape_.page_count_ * kPageTokens,
                    "the positions from {} to {} do not fit the pages", positions.begin, positions.end);
            const KeyRange pages{seen_at(positions.begin).begin / kPageTokens, ceil_divide(positions.end, kPageTokens)};
            const Run run{sequence, token, positions, pages, positions.size() * shape_.group_, 0, stored_count_};
            if (run.rows <= kFewRows) {
                short_runs_.add(run, layout_.heads * pages.size());
                stored_count_ += layout_.heads * pages.size() * run.rows;
            } else {
                long_runs_.add(run, layout_.heads * ceil_divide(run.rows, kBlockRows));
            }
            token += positions.size();
        }
        require(token == shape_.all_tokens_, "the runs have {} tokens, but there are {}", token, shape_.all_tokens_);
    }

    [[nodiscard]] KeyRange seen_at(int64_t position) const {
        return {std::max<int64_t>(position - shape_.parameters_.behind, 0), position + 1};
    }

    [[nodiscard]] KeyRange seen_by(const Run& run, int64_t row) const {
        return seen_at(run.positions.begin + row / shape_.group_);
    }

    [[nodiscard]] float* own_partials(int thread) const {
        return own_partials_ + thread * (kBlockRows + kPageTileRows) * partial_.size();
    }

    [[nodiscard]] float* stored_partials(const Run& run, int64_t head, int64_t page) const {
        return stored_partials_ +
               (run.first_partial + (head * run.pages.size() + page - run.pages.begin) * run.rows) * partial_.size();
    }

    [[nodiscard]] std::byte* head_in_page(const Run& run, int64_t head, int64_t page) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        auto* const start = reinterpret_cast<std::byte*>(operands_.pages[run.sequence * shape_.page_count_ + page]);
        return start + shape_.parameters_.page_offset + head * layout_.head_stride() * element_size_;
    }

    [[nodiscard]] int64_t offset_of(const TokenStrides& strides, int64_t token, int64_t head) const {
        const int64_t entry = token < shape_.tokens_ ? 0 : token / shape_.tokens_;
        return entry * strides[0] + head * strides[1] + (token - entry * shape_.tokens_) * strides[2];
    }

    [[nodiscard]] int64_t row_offset(const TokenStrides& strides, const Run& run, int64_t head, int64_t row) const {
        return offset_of(strides, run.first_token + row / shape_.group_, head * shape_.group_ + row % shape_.group_);
    }

    void write_fresh(const Run& run, int64_t head, int64_t page) const {
        const KeyRange positions = run.positions.within({page * kPageTokens, (page + 1) * kPageTokens});
        const Converter convert = converter(ElementType::kFloat32, layout_.type);
        const auto scatter_key = element_size_ == 4   ? scatter<std::uint32_t>
                                 : element_size_ == 2 ? scatter<std::uint16_t>
                                                      : scatter<std::uint8_t>;
        for (int64_t position = positions.begin; position < positions.end; ++position) {
            const int64_t token = run.first_token + position - run.positions.begin;
            const int64_t slot = position % kPageTokens;
            std::byte* const keys = head_in_page(run, head, page);
            for (int64_t first = 0; first < layout_.key_size; first += kBlockLength) {
                const int64_t count = std::min(kBlockLength, layout_.key_size - first);
                Block converted;
                convert(operands_.keys + offset_of(shape_.keys_, token, head) + first, 1, converted.data(), count);
                scatter_key(converted.data(), count, keys + (first * kPageTokens + slot) * element_size_);
            }
            convert(operands_.values + offset_of(shape_.values_, token, head), 1,
                    keys + (layout_.first_value() + slot * layout_.value_stride()) * element_size_, layout_.value_size);
        }
    }

    /// Writes the partials of some rows, each of which has its query and the keys that it sees.
    void attend(const Run& run, int64_t head, int64_t page, std::span<const float* const> queries, const KeyRange* seen,
                const void* next_head, float* partials) const {
        const PagedAttentionParameters& parameters = shape_.parameters_;
        PageTile tile{layout_,   parameters.scale,   parameters.softcap, head_in_page(run, head, page),
                      next_head, std::ssize(queries)};
        tile.partials = partials;
        for (int64_t row = 0; row < tile.rows; ++row) {
            tile.queries[row] = queries[row];
            tile.seen[row] = KeyRange{seen[row].begin - page * kPageTokens, seen[row].end - page * kPageTokens}.within(
                {0, kPageTokens});
        }
        page_kernels().attend(tile);
    }

    void describe_rows(const Run& run, int64_t head, KeyRange rows, const float** queries, KeyRange* seen) const {
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            *queries++ = operands_.queries + row_offset(shape_.queries_, run, head, row);
            *seen++ = seen_by(run, row);
        }
    }

    void attend_to_one_page(int64_t task) const {
        const auto place_of = [&](int64_t index) {
            const Run& run = short_runs_.of_task(index);
            const int64_t own = index - run.first_task;
            return std::tuple<const Run&, int64_t, int64_t>(run, own / run.pages.size(),
                                                            run.pages.begin + own % run.pages.size());
        };
        const auto [run, head, page] = place_of(task);
        const auto [next_run, next_head, next_page] = place_of(std::min(task + 1, short_runs_.tasks - 1));
        write_fresh(run, head, page);
        std::array<const float*, kFewRows> queries;
        std::array<KeyRange, kFewRows> seen;
        describe_rows(run, head, {0, run.rows}, queries.data(), seen.data());
        for (int64_t row = 0, tiles = ceil_divide(run.rows, kPageTileRows); row < run.rows; --tiles) {
            const int64_t count = ceil_divide(run.rows - row, tiles);
            attend(run, head, page, std::span(queries).subspan(row, count), &seen[row],
                   row == 0 ? head_in_page(next_run, next_head, next_page) : nullptr,
                   stored_partials(run, head, page) + row * partial_.size());
            row += count;
        }
    }

    void merge_pages(const Run& run, int64_t head, float* wholes) const {
        start(head, {0, run.rows}, wholes);
        for (int64_t page = run.pages.begin; page < run.pages.end; ++page) {
            page_kernels().merge(partial_, run.rows, stored_partials(run, head, page), wholes);
        }
        finish(run, head, {0, run.rows}, wholes);
    }

    void attend_with_block(int64_t task, float* wholes) const {
        const Run& run = long_runs_.of_task(task);
        const int64_t blocks = ceil_divide(run.rows, kBlockRows);
        const int64_t head = (task - run.first_task) / blocks;
        // Later rows see more keys, and go first so that no long task is left for the end.
        const int64_t first_row = (blocks - 1 - (task - run.first_task) % blocks) * kBlockRows;
        const KeyRange rows{first_row, std::min(first_row + kBlockRows, run.rows)};
        std::array<const float*, kBlockRows> queries;
        std::array<KeyRange, kBlockRows> seen;
        describe_rows(run, head, rows, queries.data(), seen.data());
        start(head, rows, wholes);
        float* const parts = wholes + kBlockRows * partial_.size();
        for (int64_t page = seen[0].begin / kPageTokens; page * kPageTokens < seen[rows.size() - 1].end; ++page) {
            const KeyRange slots{page * kPageTokens, (page + 1) * kPageTokens};
            for (int64_t row = 0; row < rows.size(); row += kPageTileRows) {
                const int64_t count = std::min(kPageTileRows, rows.size() - row);
                if (!slots.within(seen[row].hull(seen[row + count - 1])).empty()) {
                    attend(run, head, page, std::span(queries).subspan(row, count), &seen[row], nullptr, parts);
                    page_kernels().merge(partial_, count, parts, wholes + row * partial_.size());
                }
            }
        }
        finish(run, head, rows, wholes);
    }

    void start(int64_t head, KeyRange rows, float* wholes) const {
        std::fill_n(wholes, rows.size() * partial_.size(), 0.0F);
        for (int64_t row = rows.begin; row < rows.end; ++row, wholes += partial_.size()) {
            const float sink = operands_.sinks != nullptr ? operands_.sinks[head * shape_.group_ + row % shape_.group_]
                                                          : kMinusInfinity;
            wholes[partial_.largest()] = std::max(sink, std::numeric_limits<float>::lowest());
            wholes[partial_.totals()] = sink != kMinusInfinity ? 1 : 0;
        }
    }

    void finish(const Run& run, int64_t head, KeyRange rows, const float* wholes) const {
        for (int64_t row = rows.begin; row < rows.end; ++row, wholes += partial_.size()) {
            const float factor = 1 / std::accumulate(wholes + partial_.totals(), wholes + partial_.largest(), 0.0F);
            std::transform(wholes, wholes + layout_.value_size,
                           operands_.output + row_offset(shape_.output_, run, head, row),
                           [factor](float sum) { return sum * factor; });
        }
    }

    const PagedAttention& shape_;
    const PageLayout& layout_;
    PartialLayout partial_;
    const PagedOperands& operands_;
    int64_t element_size_;
    RunList short_runs_;
    RunList long_runs_;
    float* own_partials_;
    float* stored_partials_;
    int64_t stored_count_ = 0;
};

PagedAttention::PagedAttention(const PagedAttentionParameters& parameters, std::span<const Geometry> inputs,
                               const Geometry& output, int threads)
    : parameters_(parameters),
      layout_(PageLayout::of(parameters, inputs)),
      group_(output.shape[1] / layout_.heads),
      tokens_(output.shape[2]),
      all_tokens_(output.shape[0] * tokens_),
      sequences_(inputs[kPagesInput].shape[0]),
      page_count_(inputs[kPagesInput].shape[1]),
      threads_(threads) {
    const auto strides_of = [](const Geometry& tensor) {
        return TokenStrides{tensor.strides[0], tensor.strides[1], tensor.strides[2]};
    };
    queries_ = strides_of(inputs[attention_input::kQueries]);
    keys_ = strides_of(inputs[attention_input::kKeys]);
    values_ = strides_of(inputs[attention_input::kValues]);
    output_ = strides_of(output);
}

size_t PagedAttention::scratch_size() const {
    Workspace workspace;
    const Call measured(*this, {}, workspace);
    return static_cast<size_t>(workspace.size());
}

void PagedAttention::run(const PagedOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    Workspace workspace(scratch);
    Call(*this, operands, workspace).run(pool);
}

}  // namespace sardonyx::cpu
