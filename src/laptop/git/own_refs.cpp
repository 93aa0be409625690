#include "laptop/git/own_refs.hpp"

#include <unistd.h>

#include <map>

#include "base/digest.hpp"

namespace berm::laptop {
namespace {

// Each lock that is there, with what tells it from a later one.
std::map<Path, std::string> locks_in_the_way(const Repository& repository, std::string_view orders) {
    std::map<Path, std::string> locks;
    for (const auto order : split(orders, '\n')) {
        const auto lock = repository.common_directory / fmt::format("{}.lock", cut(after_fields(order, 1), ' ').first);
        if (const auto status = status_of(lock); status && lock == lock.normal())
            locks.emplace(lock, stamp_of("", *status));
    }
    return locks;
}

}  // namespace

Result<> update_own_refs(const Repository& repository, const std::string& reason, const std::string& orders) {
    const Strings command{"update-ref", "-m", reason, "--stdin"};
    if (repository.git.run(command, orders)) return {};
    const auto before = locks_in_the_way(repository, orders);
    const auto waited = repository.git.with_settings({{"core.filesreflocktimeout", "2000"}}).run(command, orders);
    if (waited) return {};
    if (before.empty() || locks_in_the_way(repository, orders) != before) return Failure(waited.error());
    for (const auto& [lock, stamp] : before) unlink(lock.c_str());
    TRY(repository.git.run(command, orders));
    return {};
}

}  // namespace berm::laptop
