#include "tests/runtime/deferred_device.h"

#include <cstring>
#include <map>
#include <utility>

#include "core/fail.h"
#include "core/memory/aligned_memory.h"
#include "kernels/cpu/movement/copy.h"
#include "providers/cpu/cpu_provider.h"

namespace sardonyx {
namespace {

using Queue = std::vector<std::function<void()>>;

/// Turns a host address into one that no process can have, and back. A host address that reaches the device faults too.
std::byte* flipped(const void* address) {
    constexpr std::uintptr_t kDeviceBit = std::uintptr_t{1} << 55;
    const std::uintptr_t number = address != nullptr ? reinterpret_cast<std::uintptr_t>(address) ^ kDeviceBit : 0;
    return reinterpret_cast<std::byte*>(number);  // NOLINT(performance-no-int-to-ptr)
}

class DeferredStream final : public Stream {
public:
    explicit DeferredStream(DevicePanel& panel) : panel_(panel) { ++panel.streams; }

    void upload(const void* host, void* device, size_t size) override {
        ++panel_.uploads;
        transfer(flipped(host), device, size);
    }

    void download(const void* device, void* host, size_t size) override {
        ++panel_.downloads;
        transfer(device, flipped(host), size);
    }

    void copy(const void* source, void* destination, size_t size) override {
        ++panel_.copies;
        transfer(source, destination, size);
    }

    void synchronize() override {
        ++panel_.waits;
        for (const auto& work : std::exchange(queue, {})) {
            work();
        }
    }

    /// It trusts the identity, so one that hides a change gives a wrong result.
    void submit(const Submission& submission, FunctionRef<void()> enqueue) override {
        const std::pair key(submission.origin, std::vector(submission.identity.begin(), submission.identity.end()));
        if (recordings_.contains(key)) {
            ++panel_.replays;
        } else {
            Queue earlier = std::exchange(queue, {});
            enqueue();
            recordings_[key] = std::exchange(queue, std::move(earlier));
        }
        queue.insert(queue.end(), recordings_[key].begin(), recordings_[key].end());
    }

    Queue queue;

private:
    void transfer(const void* source, void* destination, size_t size) {
        queue.emplace_back([=] { std::memcpy(flipped(destination), flipped(source), size); });
    }

    DevicePanel& panel_;
    std::map<std::pair<const void*, std::vector<std::uint64_t>>, Queue> recordings_;
};

/// `weights`, if it is not null, takes the place of the second input.
Routine deferred(Routine routine, const void* weights = nullptr) {
    routine.execute = [execute = routine.execute, weights](const Operands& operands) {
        std::vector<const void*> inputs(operands.inputs.size());
        std::vector<void*> outputs(operands.outputs.size());
        std::ranges::transform(operands.inputs, inputs.begin(), flipped);
        std::ranges::transform(operands.outputs, outputs.begin(), flipped);
        if (weights != nullptr) {
            inputs[1] = flipped(weights);
        }
        dynamic_cast<DeferredStream&>(*operands.stream)
            .queue.emplace_back([=, scratch = flipped(operands.scratch), &pool = operands.pool] {
                execute({inputs, outputs.front(), outputs, scratch, pool});
            });
    };
    return routine;
}

class DeferredAccelerator final : public Accelerator {
public:
    explicit DeferredAccelerator(DevicePanel& panel) : panel_(panel) {}

    [[nodiscard]] Device device() const override { return kDeferredDevice; }
    [[nodiscard]] std::unique_ptr<Stream> make_stream() override { return std::make_unique<DeferredStream>(panel_); }

    [[nodiscard]] Routine strided_copy(const Geometry& source, const Geometry& destination) const override {
        return deferred({[copy = cpu::StridedCopy(source, destination)](const Operands& operands) {
            copy.run(operands.input(0), operands.output, operands.pool);
        }});
    }

private:
    std::byte* acquire(size_t size) override {
        if (panel_.bytes_in_use + size > panel_.capacity) {
            fail(ErrorCode::kOutOfMemory, "the device is out of memory");
        }
        panel_.bytes_in_use += size;
        ++panel_.allocations;
        return flipped(allocate_aligned(size).release());
    }

    void release(std::byte* memory, size_t size) noexcept override {
        panel_.bytes_in_use -= size;
        AlignedDelete()(flipped(memory));
    }

    DevicePanel& panel_;
};

class DeferredProvider final : public Provider {
public:
    explicit DeferredProvider(DevicePanel& panel)
        : panel_(panel), accelerator_(std::make_shared<DeferredAccelerator>(panel)) {}

    [[nodiscard]] ElementType working_type(const Node& node, ElementType type) const override {
        return cpu_.working_type(node, type);
    }
    [[nodiscard]] bool wants_fused(std::string_view op, ElementType type) const override {
        return cpu_.wants_fused(op, type) && !panel_.refused_operators.contains(op);
    }
    [[nodiscard]] bool wants_program(std::string_view op, const ElementwiseProgram& program) const override {
        return cpu_.wants_program(op, program);
    }
    [[nodiscard]] std::optional<Layout> fixed_layout(const Node& node, size_t rank) const override {
        return cpu_.fixed_layout(node, rank);
    }
    [[nodiscard]] std::shared_ptr<Accelerator> accelerator() const override { return accelerator_; }

    [[nodiscard]] std::optional<std::string> refusal(const Node& node) const override {
        return panel_.refused_operators.contains(node.op().name) ? std::optional("the test forbids it") : std::nullopt;
    }

    /// The weights of products go through the packer, and other constants are left to the runtime.
    [[nodiscard]] Kernel bind(const Node& node, WeightPacker* packer) const override {
        Kernel kernel = cpu_.bind(node, nullptr);
        const void* weights = nullptr;
        if (node.is("MatMul") && node.input(1)->is_constant()) {
            const Tensor& plain = node.input(1)->constant();
            weights =
                packer->packed(*node.input(1), "plain", static_cast<int64_t>(plain.element_count()),
                               [&](float* copy, ThreadPool&) { std::memcpy(copy, plain.data(), plain.byte_size()); });
            kernel.inputs[1] = kUnread;
        }
        kernel.prepare = [prepare = kernel.prepare, weights](const Signature& signature) {
            return deferred(prepare(signature), weights);
        };
        return kernel;
    }

private:
    DevicePanel& panel_;
    std::shared_ptr<Accelerator> accelerator_;
    CpuProvider cpu_;
};

}  // namespace

ProviderRequest deferred_device(DevicePanel& panel) {
    return {
        "deferred", {}, [&panel](OptionReader&, const Logger&) { return std::make_unique<DeferredProvider>(panel); }};
}

}  // namespace sardonyx
