#include "runtime/custom_libraries/exported_symbols.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace sardonyx {
namespace {

using FileBytes = std::span<const std::byte>;

/// As much of the range as the file holds.
FileBytes part_of(FileBytes bytes, std::uint64_t offset, std::uint64_t size) {
    const FileBytes rest = bytes.subspan(std::min<std::uint64_t>(offset, bytes.size()));
    return rest.first(std::min<std::uint64_t>(size, rest.size()));
}

std::vector<std::byte> read_part(const InputFile& file, std::uint64_t offset, std::uint64_t size) {
    const std::uint64_t start = std::min<std::uint64_t>(offset, file.size());
    std::vector<std::byte> part(std::min<std::uint64_t>(size, file.size() - start));
    file.read(start, part);
    return part;
}

/// An entry that the table does not hold is all zeros.
template <typename Entry>
Entry entry_of(FileBytes table, std::size_t index) {
    Entry entry{};
    if (index < table.size() / sizeof(Entry)) {
        std::memcpy(&entry, table.data() + index * sizeof(Entry), sizeof(Entry));
    }
    return entry;
}

bool defines(FileBytes symbols, FileBytes names, std::string_view name) {
    for (std::size_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
        const auto symbol = entry_of<Elf64_Sym>(symbols, index);
        const FileBytes stored = part_of(names, symbol.st_name, name.size() + 1);
        const std::string_view text(reinterpret_cast<const char*>(stored.data()), stored.size());
        if (symbol.st_shndx != SHN_UNDEF && text.starts_with(name) && text.ends_with('\0')) {
            return true;
        }
    }
    return false;
}

}  // namespace

bool exports_symbol(const InputFile& library, std::string_view name) {
    const auto header = entry_of<Elf64_Ehdr>(read_part(library, 0, sizeof(Elf64_Ehdr)), 0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
        return false;
    }
    const std::vector<std::byte> sections = read_part(library, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (std::size_t index = 0; index < header.e_shnum; ++index) {
        const auto symbols = entry_of<Elf64_Shdr>(sections, index);
        if (symbols.sh_type == SHT_DYNSYM) {
            const auto names = entry_of<Elf64_Shdr>(sections, symbols.sh_link);
            return defines(read_part(library, symbols.sh_offset, symbols.sh_size),
                           read_part(library, names.sh_offset, names.sh_size), name);
        }
    }
    return false;
}

}  // namespace sardonyx
