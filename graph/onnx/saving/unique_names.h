#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_map>
#include <unordered_set>

namespace sardonyx {

class UniqueNames {
public:
    /// The wanted name, with a number after it if it is taken.
    std::string claim(const std::string& wanted) {
        std::string name = wanted;
        while (!taken_.insert(name).second) {
            name = fmt::format("{}_{}", wanted, ++last_suffixes_[wanted]);
        }
        return name;
    }

private:
    std::unordered_set<std::string> taken_;
    std::unordered_map<std::string, int> last_suffixes_;
};

}  // namespace sardonyx
