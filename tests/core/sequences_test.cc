#include "core/tensor/sequences.h"

#include <gtest/gtest.h>

#include <random>

#include "core/tensor/tensor_elements.h"
#include "core/tensor/tensor_ownership.h"

namespace sardonyx {
namespace {

int64_t number_in(const Value& member) {
    return member.tensor().values<int64_t>()[0];
}

Value member_with(int64_t number) {
    return integer_vector({&number, 1});
}

void expect_members(const Value& sequence, const std::vector<int64_t>& numbers) {
    ASSERT_EQ(Sequences::length(sequence), numbers.size());
    ASSERT_EQ(sequence.elements().size(), numbers.size());
    for (size_t index = 0; index < numbers.size(); ++index) {
        EXPECT_EQ(number_in(Sequences::at(sequence, index)), numbers[index]);
        EXPECT_EQ(number_in(sequence.elements()[index]), numbers[index]);
    }
}

TEST(Sequences, EditsMatchAVectorAndLeaveEveryEarlierSequenceAsItWas) {
    std::mt19937 engine(0);
    std::vector<std::pair<Value, std::vector<int64_t>>> versions{
        {Value::sequence({member_with(-1), member_with(-2)}), {-1, -2}}};
    for (int64_t turn = 0; turn < 1000; ++turn) {
        auto [sequence, numbers] = versions[versions.size() - 1 - engine() % std::min<size_t>(versions.size(), 2)];
        if (!numbers.empty() && engine() % 3 == 0) {
            const size_t position = engine() % numbers.size();
            numbers.erase(numbers.begin() + static_cast<std::ptrdiff_t>(position));
            versions.emplace_back(Sequences::erased(sequence, position), numbers);
        } else {
            const size_t position = engine() % 4 == 0 ? engine() % (numbers.size() + 1) : numbers.size();
            numbers.insert(numbers.begin() + static_cast<std::ptrdiff_t>(position), turn);
            versions.emplace_back(Sequences::inserted(sequence, position, member_with(turn)), numbers);
        }
    }
    for (const auto& [sequence, numbers] : versions) {
        expect_members(sequence, numbers);
    }
}

TEST(Sequences, AnErasedMemberIsFreedWithTheLastSequenceThatHasIt) {
    Value sequence = Value::sequence({member_with(1), member_with(2)});
    const std::weak_ptr<const void> first = TensorOwnership::identity(sequence.elements()[0].tensor());
    sequence = Sequences::erased(sequence, 0);
    EXPECT_TRUE(first.expired());
}

}  // namespace
}  // namespace sardonyx
