#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/memory/counted_vector.h"
#include "core/memory/memory_account.h"

namespace sardonyx {

/// A list that never changes. An edit gives a new list that shares all but a logarithmic part with the old one, so it
/// costs the same whoever else holds that. It is a tree that is balanced by weight, and a short second one for
/// the last items, so that appending seldom has to descend the first.
template <typename T>
class PersistentList {
public:
    explicit PersistentList(std::span<const T> items) : body_(build(items)) {}

    [[nodiscard]] std::size_t size() const { return size_of(body_) + size_of(tail_); }

    const T& operator[](std::size_t position) const {
        return position < size_of(body_) ? item_at(*body_, position) : item_at(*tail_, position - size_of(body_));
    }

    [[nodiscard]] PersistentList inserted(std::size_t position, const T& item) const {
        constexpr std::size_t kLongestTail = 32;
        if (position < size_of(body_)) {
            return {insert(body_, position, item), tail_};
        }
        const Tree tail = insert(tail_, position - size_of(body_), item);
        if (tail->size <= kLongestTail) {
            return {body_, tail};
        }
        return {link(body_, item_at(*tail, 0), erase(tail, 0)), nullptr};
    }

    [[nodiscard]] PersistentList erased(std::size_t position) const {
        if (position < size_of(body_)) {
            return {erase(body_, position), tail_};
        }
        return {body_, erase(tail_, position - size_of(body_))};
    }

    [[nodiscard]] std::vector<T> to_vector() const {
        std::vector<T> items;
        items.reserve(size());
        append_items(body_, items);
        append_items(tail_, items);
        return items;
    }

private:
    struct Node;
    using Tree = std::shared_ptr<const Node>;

    struct Node {
        Node(Tree left, T middle, Tree right)
            : size(size_of(left) + 1 + size_of(right)),
              children{std::move(left), std::move(right)},
              item(std::move(middle)) {}

        std::size_t size;
        std::array<Tree, 2> children;
        T item;
        MemoryCharge charge{sizeof(Node), "a sequence"};
    };

    static constexpr std::size_t kLeft = 0;
    static constexpr std::size_t kRight = 1;

    PersistentList(Tree body, Tree tail) : body_(std::move(body)), tail_(std::move(tail)) {}

    static std::size_t size_of(const Tree& tree) { return tree != nullptr ? tree->size : 0; }
    static std::size_t weight_of(const Tree& tree) { return size_of(tree) + 1; }

    /// `first` goes on the given side, and `second` on the other.
    static Tree join(std::size_t side, Tree first, const T& item, Tree second) {
        if (side == kRight) {
            first.swap(second);
        }
        return std::allocate_shared<Node>(CountedAllocator<Node>(), std::move(first), item, std::move(second));
    }

    /// `heavy` is on the given side. It has outgrown `light` by at most one edit.
    static Tree rotate(std::size_t side, const Node& heavy, const T& item, Tree light) {
        const Tree& outer = heavy.children[side];
        const Tree& inner = heavy.children[1 - side];
        if (weight_of(inner) < 2 * weight_of(outer)) {
            return join(side, outer, heavy.item, join(side, inner, item, std::move(light)));
        }
        return join(side, join(side, outer, heavy.item, inner->children[side]), inner->item,
                    join(side, inner->children[1 - side], item, std::move(light)));
    }

    static bool outweighs(const Tree& tree, const Tree& sibling) {
        // With the 2 in `rotate`, this is the one whole ratio for which a rotation always restores the balance.
        constexpr std::size_t kMostImbalance = 3;
        return weight_of(tree) > kMostImbalance * weight_of(sibling);
    }

    static Tree balanced(Tree left, const T& item, Tree right) {
        if (outweighs(left, right)) {
            return rotate(kLeft, *left, item, std::move(right));
        }
        if (outweighs(right, left)) {
            return rotate(kRight, *right, item, std::move(left));
        }
        return join(kLeft, std::move(left), item, std::move(right));
    }

    /// Like `balanced`, for trees of any two sizes.
    static Tree link(const Tree& left, const T& item, const Tree& right) {
        if (outweighs(left, right)) {
            return balanced(left->children[kLeft], left->item, link(left->children[kRight], item, right));
        }
        if (outweighs(right, left)) {
            return balanced(link(left, item, right->children[kLeft]), right->item, right->children[kRight]);
        }
        return join(kLeft, left, item, right);
    }

    static Tree build(std::span<const T> items) {
        if (items.empty()) {
            return nullptr;
        }
        const std::size_t middle = items.size() / 2;
        return join(kLeft, build(items.first(middle)), items[middle], build(items.subspan(middle + 1)));
    }

    static const T& item_at(const Node& node, std::size_t position) {
        const auto& [left, right] = node.children;
        if (position == size_of(left)) {
            return node.item;
        }
        return position < size_of(left) ? item_at(*left, position) : item_at(*right, position - weight_of(left));
    }

    static Tree insert(const Tree& tree, std::size_t position, const T& item) {
        if (tree == nullptr) {
            return join(kLeft, nullptr, item, nullptr);
        }
        const auto& [left, right] = tree->children;
        return position <= size_of(left) ? balanced(insert(left, position, item), tree->item, right)
                                         : balanced(left, tree->item, insert(right, position - weight_of(left), item));
    }

    static Tree erase(const Tree& tree, std::size_t position) {
        const auto& [left, right] = tree->children;
        if (position < size_of(left)) {
            return balanced(erase(left, position), tree->item, right);
        }
        if (position > size_of(left)) {
            return balanced(left, tree->item, erase(right, position - weight_of(left)));
        }
        return right != nullptr ? balanced(left, item_at(*right, 0), erase(right, 0)) : left;
    }

    static void append_items(const Tree& tree, std::vector<T>& items) {
        if (tree != nullptr) {
            append_items(tree->children[kLeft], items);
            items.push_back(tree->item);
            append_items(tree->children[kRight], items);
        }
    }

    Tree body_;
    Tree tail_;
};

}  // namespace sardonyx
