#include "base/result.hpp"

#include <cerrno>
#include <cstring>

namespace berm {

Failure system_failure(std::string_view action, std::string_view subject) {
    const int code = errno;
    auto message = fmt::format("cannot {}{}{}: {}", action, subject.empty() ? "" : " ", subject, std::strerror(code));
    if (code == ENOSPC || code == EDQUOT) message += ". The disk is full: free some space (`berm gc` may help)";
    return Failure(Error{std::move(message), code});
}

}  // namespace berm
