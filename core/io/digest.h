#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace sardonyx {

/// The 64-bit XXH3 hash of bytes that come in parts. It is the same on every machine and in every release.
class Digest {
public:
    Digest();
    Digest(const Digest&) = delete;
    Digest& operator=(const Digest&) = delete;
    ~Digest();

    void add(std::span<const std::byte> bytes);
    [[nodiscard]] std::uint64_t value() const;

private:
    struct State;

    std::unique_ptr<State> state_;
};

/// The same hash of bytes that are all at hand, with the widest instructions, which are up to six times as fast.
std::uint64_t digest_of(std::span<const std::byte> bytes);

// What `digest_of` chooses from.
std::uint64_t digest_with_avx2(const std::byte* bytes, std::size_t size);
std::uint64_t digest_with_avx512(const std::byte* bytes, std::size_t size);

}  // namespace sardonyx
