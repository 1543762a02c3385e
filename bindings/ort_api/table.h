#pragma once

#include <string_view>
#include <vector>

#include "bindings/ort_api/c_function.h"

namespace sardonyx::ort {

/// A table of C functions. No slot is null: until it is defined, it answers that it is not implemented.
class Table {
public:
    using Slot = void (*)();

    static Table of_api();
    static Table of_compile_api();

    /// For a slot that returns a status. `c_function.h` says how the arguments correspond.
    template <FunctionName name, typename Lambda>
    void define(Lambda /*lambda*/) {
        set(name.text, reinterpret_cast<Slot>(&CFunction<name, Lambda>::call));
    }

    template <FunctionName name, auto function>
    void define() {
        define<name>(FunctionType<function>());
    }

    /// For any other slot. The lambda takes the C arguments as they are, and must not throw.
    template <typename Lambda>
    void define_plain(std::string_view name, Lambda lambda) {
        set(name, reinterpret_cast<Slot>(+lambda));
    }

    template <typename Object>
    void define_release(std::string_view name) {
        define_plain(name, [](Object* object) { delete object; });
    }

    [[nodiscard]] const Slot* slots() const { return slots_.data(); }

private:
    template <const std::string_view& listing>
    static Table unimplemented();

    void set(std::string_view name, Slot function);

    std::vector<std::string_view> names_;
    std::vector<Slot> slots_;
};

// The parts of the API.
void define_statuses(Table& api);
void define_memory(Table& api);
void define_environments(Table& api);
void define_session_options(Table& api);
void define_providers(Table& api);
void define_type_info(Table& api);
void define_values(Table& api);
void define_string_tensors(Table& api);
void define_sessions(Table& api);
void define_runs(Table& api);
void define_key_value_pairs(Table& api);
void define_custom_domains(Table& api);
void define_kernel_calls(Table& api);

/// The whole API, which serves every version.
const Table::Slot* api_slots();

}  // namespace sardonyx::ort
