#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace onnx_run {

class Report;

/// Declares what one verb takes. Each flag writes to a variable, which holds its default until then. It keeps CLI11,
/// which is slow to compile, out of the other files.
class Flags {
public:
    explicit Flags(CLI::App& verb) : verb_(verb) {}

    void example(const std::string& command);

    /// The heading, in the help, of the flags that follow.
    void group(const std::string& title);

    void argument(const std::string& name, std::string& value, const std::string& help);
    void argument(const std::string& name, std::vector<std::string>& values, const std::string& help);

    /// Accepts and drops whatever else is given.
    void any_arguments();

    void flag(const std::string& names, bool& value, const std::string& help);
    void option(const std::string& names, const std::string& form, std::string& value, const std::string& help);
    void repeated(const std::string& names, const std::string& form, std::vector<std::string>& values,
                  const std::string& help);
    void choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
                const std::string& help);
    void count(const std::string& names, int least, int& value, const std::string& help);
    void seed(const std::string& names, std::uint32_t& value, const std::string& help);

    /// A number that is not negative.
    void amount(const std::string& names, const std::string& form, double& value, const std::string& help);

    void needs(const std::string& name, const std::string& other);
    void excludes(const std::string& name, const std::string& other);

private:
    CLI::App& verb_;
};

class Verb {
public:
    virtual ~Verb() = default;

    virtual void declare(Flags& flags) = 0;

    /// Returns whether all was well. It may also throw.
    virtual bool execute(Report& report) = 0;
};

struct NamedVerb {
    std::string name;
    std::string summary;
    std::unique_ptr<Verb> verb;
};

/// Executes the verb that the arguments name, or else the first, and returns the exit status.
int execute_command_line(std::span<const NamedVerb> verbs, std::vector<std::string> arguments);

}  // namespace onnx_run
