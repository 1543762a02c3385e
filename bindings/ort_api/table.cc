#include "bindings/ort_api/table.h"

#include <array>
#include <cstdio>
#include <utility>

#include "bindings/ort_api/slot_names.h"

namespace sardonyx::ort {
namespace {

/// Each word follows one separator, and one more ends the listing.
constexpr std::size_t count_words(std::string_view listing) {
    return std::ranges::count(listing, ' ') + std::ranges::count(listing, '\n') - 1;
}

std::vector<std::string_view> words_of(std::string_view listing) {
    std::vector<std::string_view> words;
    while (listing.size() > 1) {
        const std::size_t end = listing.find_first_of(" \n", 1);
        words.push_back(listing.substr(1, end - 1));
        listing.remove_prefix(end);
    }
    return words;
}

[[gnu::noinline]] Status* report_unimplemented(std::string_view listing, std::size_t index) noexcept {
    try {
        refuse_unimplemented(listing.empty() ? "a function of a later version of the API"
                                             : std::string(words_of(listing)[index]));
    } catch (const std::exception&) {
        return status_of_exception("");
    }
}

// These declare no parameters. The caller removes its own arguments in every calling convention of Linux.

template <const std::string_view& listing, std::size_t index>
Status* answer_unimplemented() noexcept {
    return report_unimplemented(listing, index);
}

Status* answer_too_new() noexcept {
    return report_unimplemented({}, 0);
}

[[gnu::noinline]] void warn_of_unimplemented(std::string_view listing, std::size_t index) noexcept {
    for (std::size_t skipped = 0; skipped <= index; ++skipped) {
        listing.remove_prefix(listing.find_first_of(" \n") + 1);
    }
    // What was never made needs no releasing.
    if (!listing.starts_with("Release")) {
        const std::string_view name = listing.substr(0, listing.find('!'));
        std::fwrite(name.data(), 1, name.size(), stderr);
        std::fputs(" is not implemented in Sardonyx: it did nothing, and returned zero\n", stderr);
    }
}

/// For a slot that returns a pointer, a number or nothing, and so can only complain on standard error.
template <const std::string_view& listing, std::size_t index>
Status* answer_zero() noexcept {
    warn_of_unimplemented(listing, index);
    return nullptr;
}

using Answer = Status* (*)();

template <const std::string_view& listing, std::size_t... index>
constexpr auto answers(std::index_sequence<index...> /*indices*/) {
    return std::array<std::pair<Answer, Answer>, sizeof...(index)>{
        std::pair<Answer, Answer>(answer_unimplemented<listing, index>, answer_zero<listing, index>)...};
}

}  // namespace

template <const std::string_view& listing>
Table Table::unimplemented() {
    static constexpr auto kAnswers = answers<listing>(std::make_index_sequence<count_words(listing)>());
    Table table;
    for (const std::string_view word : words_of(listing)) {
        const auto [with_status, without_status] = kAnswers[table.slots_.size()];
        table.slots_.push_back(reinterpret_cast<Slot>(word.ends_with('!') ? without_status : with_status));
        table.names_.push_back(word.substr(0, word.find('!')));
    }
    // onnxruntime-genai asks for ever older versions until it gets one, and then calls what its own version has.
    constexpr std::size_t kSlotsOfLaterVersions = 128;
    table.slots_.insert(table.slots_.end(), kSlotsOfLaterVersions, reinterpret_cast<Slot>(answer_too_new));
    return table;
}

Table Table::of_api() {
    return unimplemented<kApiSlots>();
}

Table Table::of_compile_api() {
    return unimplemented<kCompileApiSlots>();
}

void Table::set(std::string_view name, Slot function) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    std::ignore = names_.at(index);
    slots_[index] = function;
}

}  // namespace sardonyx::ort
