#include "providers/dnnl/primitive.h"

#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <string_view>

#include "core/fail.h"
#include "core/threading/run_control.h"

namespace sardonyx::onednn {
namespace {

/// Our pool as oneDNN sees it, for one execution.
class BorrowedPool final : public dnnl::threadpool_interop::threadpool_iface {
public:
    BorrowedPool(ThreadPool& pool, int threads) : pool_(pool), threads_(threads) {}

    /// The count that the primitive sized its scratch memory for, whichever pool runs it.
    [[nodiscard]] int get_num_threads() const override { return threads_; }
    [[nodiscard]] bool get_in_parallel() const override { return in_parallel_; }
    [[nodiscard]] std::uint64_t get_flags() const override { return 0; }
    void wait() override {}

    void parallel_for(int count, const std::function<void(int, int)>& body) override {
        in_parallel_ = true;
        // oneDNN has already decided that each part is worth a thread.
        pool_.parallel_for(count, ThreadPool::kCyclesPerThread * 16, [&](WorkRange range) {
            for (int64_t part = range.begin; part < range.end; ++part) {
                body(static_cast<int>(part), count);
            }
        });
        in_parallel_ = false;
    }

private:
    ThreadPool& pool_;
    int threads_;
    bool in_parallel_ = false;
};

[[noreturn]] void report(const dnnl::error& error) {
    fail(error.status == dnnl_out_of_memory ? ErrorCode::kOutOfMemory : ErrorCode::kProviderFailure, "oneDNN {}",
         error.what());
}

MemoryDescription operand_description(const Choice& choice, int role) {
    if ((role & DNNL_ARG_ATTR_ZERO_POINTS) != 0) {
        return describe(Geometry::dense(ElementType::kInt32, {1}));
    }
    return choice.query_md(dnnl::query::exec_arg_md, role);
}

}  // namespace

const dnnl::engine& engine() {
    // Never destroyed, because a session may outlive the static objects.
    static const auto* const kEngine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
    return *kEngine;
}

dnnl::memory::data_type data_type(ElementType type) {
    using Type = dnnl::memory::data_type;
    switch (type) {
        case ElementType::kFloat32:
            return Type::f32;
        case ElementType::kBFloat16:
            return Type::bf16;
        case ElementType::kInt32:
            return Type::s32;
        case ElementType::kInt8:
            return Type::s8;
        case ElementType::kUInt8:
            return Type::u8;
        default:
            return Type::undef;
    }
}

MemoryDescription describe(const Geometry& geometry) {
    return {dnnl::memory::dims(geometry.shape.begin(), geometry.shape.end()), data_type(geometry.type),
            dnnl::memory::dims(geometry.strides.begin(), geometry.strides.end())};
}

dnnl::primitive_attr usual_attributes() {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
    return attributes;
}

void plan_for_threads(int threads) {
    dnnl_threadpool_interop_set_max_concurrency(threads);
}

bool is_optimized(const Choice& choice) {
    return choice && std::string_view(choice.impl_info_str()).find("ref") == std::string_view::npos;
}

Primitive::Primitive(const Choice& choice, const std::vector<int>& roles, int threads) : threads_(threads) {
    if (!choice) {
        fail(ErrorCode::kProviderFailure, "oneDNN has no implementation for these shapes; use the cpu provider");
    }
    try {
        primitive_ = dnnl::primitive(choice.get());
        scratch_ = choice.scratchpad_desc();
        for (const int role : roles) {
            operands_.push_back({role, operand_description(choice, role)});
        }
    } catch (const dnnl::error& error) {
        report(error);
    }
}

Primitive Primitive::reorder(const MemoryDescription& source, const MemoryDescription& destination, int threads) {
    plan_for_threads(threads);
    return {dnnl::reorder::primitive_desc(engine(), source, engine(), destination, usual_attributes(), kMayBeEmpty),
            {DNNL_ARG_FROM, DNNL_ARG_TO},
            threads};
}

void Primitive::run(std::span<const void* const> addresses, std::byte* scratch, ThreadPool& pool) const {
    try {
        std::unordered_map<int, dnnl::memory> arguments;
        for (size_t index = 0; index < operands_.size(); ++index) {
            if (addresses[index] != nullptr) {
                const Operand& operand = operands_[index];
                arguments.try_emplace(operand.role, operand.description, engine(), const_cast<void*>(addresses[index]));
            }
        }
        if (scratch_size() > 0) {
            arguments.try_emplace(DNNL_ARG_SCRATCHPAD, scratch_, engine(), scratch);
        }
        // An exception must not pass through oneDNN, which would go on pointing to the pool.
        const RunControl::Scope cannot_stop(nullptr);
        BorrowedPool borrowed(pool, threads_);
        primitive_.execute(dnnl::threadpool_interop::make_stream(engine(), &borrowed), arguments);
    } catch (const dnnl::error& error) {
        report(error);
    }
}

}  // namespace sardonyx::onednn
