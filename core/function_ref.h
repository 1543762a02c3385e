#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace sardonyx {

template <typename Signature>
class FunctionRef;

/// A callable as an argument. Unlike `std::function` it never allocates, and it must not outlive the callable.
template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
public:
    template <typename Callable>
        requires(!std::same_as<Callable, FunctionRef> && std::invocable<const Callable&, Arguments...>)
    FunctionRef(const Callable& callable)
        : callable_(&callable), invoke_([](const void* erased, Arguments... arguments) -> Result {
              return (*static_cast<const Callable*>(erased))(std::forward<Arguments>(arguments)...);
          }) {}

    Result operator()(Arguments... arguments) const {
        return invoke_(callable_, std::forward<Arguments>(arguments)...);
    }

private:
    const void* callable_;
    Result (*invoke_)(const void*, Arguments...);
};

}  // namespace sardonyx
