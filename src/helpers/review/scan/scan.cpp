#include "helpers/review/scan/scan.hpp"

#include <fcntl.h>
#include <sched.h>

#include <atomic>
#include <thread>

#include "helpers/review/scan/inspector.hpp"

namespace berm::review::scan {
namespace {

constexpr std::size_t most_threads = 8;
constexpr std::size_t files_at_a_time = 64;

std::size_t threads_for(std::size_t files) {
    cpu_set_t allowed{};
    const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return std::min({cores, most_threads, (files / files_at_a_time) + 1});
}

Gathered inspect_files(const Rules& rules, const Fd& top, const Listing& listing) {
    std::vector<Gathered> shares(threads_for(listing.files.size()));
    std::atomic<std::size_t> next = 0;
    const auto work = [&](Gathered& share) {
        Inspector inspector(rules, top, listing, share);
        for (std::size_t first = 0; (first = next.fetch_add(files_at_a_time)) < listing.files.size();) {
            for (auto at = first; at < std::min(first + files_at_a_time, listing.files.size()); ++at)
                inspector.inspect(listing.files[at]);
        }
    };
    {
        std::vector<std::jthread> threads;
        try {
            while (threads.size() + 1 < shares.size()) threads.emplace_back(work, std::ref(shares[threads.size() + 1]));
        } catch (const std::system_error& refused) {
            best_effort(refused);  // the threads that did start do all the work
        }
        work(shares.front());
    }
    Gathered all;
    for (auto& share : shares) all.take(std::move(share));
    return all;
}

}  // namespace

Result<Scan> scan_tree(const Path& path, const ListIgnored& list_ignored) {
    const auto top = TRY(open_file(path, O_RDONLY | O_DIRECTORY));
    const auto rules = TRY(Rules::built_in());
    const auto listing = TRY(list_tree(top, list_ignored));

    auto gathered = inspect_files(rules, top, listing);
    for (const auto& finding : listing.findings) gathered.add(finding);
    Inspector inspector(rules, top, listing, gathered);
    for (const auto& path_of_link : listing.links) inspector.inspect_link(path_of_link);
    for (const auto& file : listing.git_files) inspector.inspect_git_file(file);
    inspector.inspect_called_scripts();
    return Scan{gathered.findings(), listing.files.size()};
}

}  // namespace berm::review::scan
