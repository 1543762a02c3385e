#include "generation/decoder.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/nn/generating.h"
#include "runtime/session/session_state.h"

namespace sardonyx::generation {
namespace {

constexpr int64_t kUsualContextLength = 32768;

Session open_session(const ModelFolder& folder, int64_t context_length, ElementType cache_type, SessionOptions options,
                     const Environment& environment, StepLayout& layout) {
    Settings& settings = settings_of(options);
    require(settings.optimized_model_path.empty(),
            "a generator's graph cannot be saved: optimise the model in a session");
    settings.adapt_model = [&](Model& model, const Logger& logger) {
        layout = make_step_graph(model, folder, context_length, cache_type);
        if (!layout.paging_obstacle.empty()) {
            logger.write(LogLevel::kInfo, "the generator uses no pages, because " + layout.paging_obstacle);
        }
    };
    return Session(folder.file, options, environment);
}

/// That of the provider which has the pages, or else of the first with a device.
DeviceContext* device_of(const Session& session) {
    std::set<std::string> paging;
    for (const NodePlacement& node : session.placement()) {
        if (node.op == kPagedAttention) {
            paging.insert(node.provider);
        }
    }
    if (paging.size() > 1) {
        fail(ErrorCode::kNotImplemented, "the model's attention layers would run on different providers");
    }
    for (const ActiveProvider& provider : providers_of(session).all()) {
        if (paging.empty() ? provider.device != nullptr : paging.contains(provider.name)) {
            return provider.device.get();
        }
    }
    return nullptr;
}

Batching batching_of(const StepLayout& layout, bool is_on_host) {
    if (layout.page_groups.empty() || layout.mixes_rows) {
        return Batching::kNone;
    }
    if (layout.carried.empty() && is_on_host) {
        return Batching::kRagged;
    }
    const bool stacks =
        layout.carried.empty() || (is_on_host && std::ranges::all_of(layout.carried, &CarriedCache::stacks));
    return layout.takes_batches && stacks ? Batching::kUniform : Batching::kNone;
}

int64_t end_of(const Run& run) {
    return run.cache->length() + std::ssize(run.tokens);
}

/// A step has at least one row, since no plan for none would serve a model whose sizes follow from its rows.
void bind_rows(std::span<const Run> runs, IoBinding& binding) {
    const RowSampling unwanted{.numbers = {.repetition_penalty = 1}};
    std::vector<const RowSampling*> rows;
    Integers indices;
    int64_t end = 0;
    size_t most_penalized = 0;
    for (const Run& run : runs) {
        end += std::ssize(run.tokens);
        for (const RowSampling& row : run.rows) {
            indices.push_back(end - (&run.rows.back() - &row) - 1);
            rows.push_back(&row);
            most_penalized = std::max(most_penalized, row.penalized.size());
        }
    }
    if (rows.empty()) {
        rows = {&unwanted};
        indices = {0};
    }
    const int64_t width =
        kSamplingCounts + (most_penalized > 0 ? capacity_for(static_cast<int64_t>(most_penalized)) : 0);
    Tensor numbers(ElementType::kFloat32, {std::ssize(rows), kSamplingNumbers});
    Tensor counts(ElementType::kInt64, {std::ssize(rows), width});
    std::ranges::fill(counts.mutable_values<int64_t>(), -1);
    for (size_t index = 0; index < rows.size(); ++index) {
        int64_t* const own_counts = &counts.mutable_values<int64_t>()[index * width];
        std::memcpy(&numbers.mutable_values<float>()[index * kSamplingNumbers], &rows[index]->numbers,
                    sizeof(SamplingNumbers));
        std::memcpy(own_counts, &rows[index]->counts, sizeof(SamplingCounts));
        std::ranges::copy(rows[index]->penalized, own_counts + kSamplingCounts);
    }
    binding.bind_input(step_value::kRows, integer_vector(indices));
    binding.bind_input(step_value::kSamplingNumbers, numbers);
    binding.bind_input(step_value::kSamplingCounts, counts);
}

Tensor stacked(std::span<const Run> runs, size_t index) {
    const Tensor& first = runs.front().cache->tensors[index];
    Shape shape(first.shape());
    shape[0] = std::ssize(runs);
    Tensor stack = Tensor::uninitialized(first.type(), shape);
    for (size_t entry = 0; entry < runs.size(); ++entry) {
        std::memcpy(static_cast<std::byte*>(stack.mutable_data()) + entry * first.byte_size(),
                    runs[entry].cache->tensors[index].data(), first.byte_size());
    }
    return stack;
}

Tensor entry_of(const Tensor& stack, size_t entry) {
    Shape shape(stack.shape());
    const size_t size = stack.byte_size() / static_cast<size_t>(std::exchange(shape[0], 1));
    return Tensor::borrow(stack.type(), shape,
                          static_cast<const void*>(static_cast<const std::byte*>(stack.data()) + entry * size), size)
        .clone();
}

}  // namespace

Decoder::Decoder(const ModelFolder& folder, const GeneratorOptions& options, SessionOptions session_options,
                 const Environment& environment)
    : context_length_(options.context_length > 0 ? options.context_length
                                                 : folder.context_length.value_or(kUsualContextLength)),
      session_(open_session(folder, context_length_, options.cache_type, session_options, environment, layout_)),
      device_(device_of(session_)),
      batching_(batching_of(layout_, device_ == nullptr)) {}

bool Decoder::can_check_drafts() const {
    return std::ranges::all_of(layout_.carried, &CarriedCache::grows) && !layout_.mixes_rows &&
           !layout_.takes_one_token && (device_ != nullptr || !layout_.page_groups.empty());
}

void Decoder::bind_tokens(std::span<const Run> runs, IoBinding& binding) const {
    Integers tokens;
    Integers positions;
    Integers first_positions;
    Integers lengths;
    for (const Run& run : runs) {
        tokens.insert(tokens.end(), run.tokens.begin(), run.tokens.end());
        first_positions.push_back(run.cache->length());
        lengths.push_back(end_of(run));
        for (int64_t position = first_positions.back(); position < lengths.back(); ++position) {
            positions.push_back(position);
        }
    }
    const int64_t entries = batching_ == Batching::kRagged ? 1 : std::ssize(runs);
    const Shape shape{entries, std::ssize(tokens) / entries};
    binding.bind_input(step_value::kTokens, reshaped(integer_vector(tokens), shape));
    binding.bind_input(step_value::kPositions, reshaped(integer_vector(positions), shape));
    binding.bind_input(step_value::kFirstPositions, integer_vector(first_positions));
    binding.bind_input(step_value::kLengths, integer_vector(lengths));
    if (layout_.switch_length) {
        binding.bind_input(step_value::kIsLong, tensor_from_integers(ElementType::kBool, {1},
                                                                     Integers{runs.front().cache->is_long() ? 1 : 0}));
    }
}

void Decoder::bind_pages(std::span<const Run> runs, IoBinding& binding) const {
    // The table's width is all that a plan or a recorded graph knows of the lengths.
    const int64_t width = bucket_of(ceil_divide(end_of(*std::ranges::max_element(runs, {}, end_of)), kPageTokens));
    for (size_t group = 0; group < layout_.page_groups.size(); ++group) {
        Tensor table(ElementType::kInt64, {std::ssize(runs), width});
        for (size_t row = 0; row < runs.size(); ++row) {
            const std::span pages =
                std::span(runs[row].cache->pages(group)).first(ceil_divide(end_of(runs[row]), kPageTokens));
            std::ranges::transform(pages, &table.mutable_values<int64_t>()[row * width],
                                   [](const std::shared_ptr<Tensor>& page) {
                                       return reinterpret_cast<std::intptr_t>(page != nullptr ? page->data() : nullptr);
                                   });
        }
        binding.bind_input(layout_.page_groups[group].input, table);
    }
}

void Decoder::bind_tensors(std::span<const Run> runs, IoBinding& binding) const {
    const Device device = device_ != nullptr ? device_->device() : Device();
    const int64_t capacity = capacity_for(end_of(runs.front()));
    if (layout_.page_groups.empty()) {
        binding.bind_input(step_value::kCapacity, integer_vector(Integers{capacity}));
    }
    for (size_t index = 0; index < layout_.carried.size(); ++index) {
        const CarriedCache& cache = layout_.carried[index];
        const Tensor past = runs.size() > 1 ? stacked(runs, index) : runs.front().cache->tensors[index];
        binding.bind_input(cache.input, past);
        if (cache.grows && past.shape()[2] >= capacity) {
            binding.bind_output(cache.output, past);
        } else {
            binding.bind_output(cache.output, device);
        }
    }
}

StepResult Decoder::step(std::span<const Run> runs, bool wants_logits, const RunOptions& options) const {
    IoBinding binding(session_);
    bind_tokens(runs, binding);
    bind_pages(runs, binding);
    bind_rows(runs, binding);
    bind_tensors(runs, binding);
    binding.bind_output(step_value::kSampled).bind_output(step_value::kLogProbabilities);
    if (wants_logits) {
        binding.bind_output(step_value::kLogits);
    }
    session_.run(binding, options);

    const auto output = [&](size_t index) { return binding.outputs()[index].value.tensor(); };
    const size_t carried = layout_.carried.size();
    std::vector<std::vector<Tensor>> presents(runs.size());
    for (size_t entry = 0; entry < runs.size(); ++entry) {
        for (size_t index = 0; index < carried; ++index) {
            presents[entry].push_back(runs.size() > 1 ? entry_of(output(index), entry) : output(index));
        }
    }
    for (size_t entry = 0; entry < runs.size(); ++entry) {
        runs[entry].cache->tensors = std::move(presents[entry]);
    }
    return {output(carried), output(carried + 1), wants_logits ? std::optional(output(carried + 2)) : std::nullopt};
}

}  // namespace sardonyx::generation
