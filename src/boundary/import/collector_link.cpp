#include "boundary/import/collector_link.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"

namespace berm {
namespace {

using namespace protocol;

// The longest wait for one answer. Meanwhile the collector must keep saying that it is alive.
constexpr Duration git_patience = std::chrono::minutes(30);

bool stays_inside(const Path& path) {
    const auto is_odd = [](std::string_view name) { return name == "." || name == ".." || name == ".git"; };
    return !path.empty() && !path.is_absolute() && path.normal() == path && !contains(path.str(), '\0') &&
           std::ranges::none_of(split(path.str(), '/'), is_odd);
}

}  // namespace

Result<FromCollector> CollectorLink::receive() {
    const auto deadline = Clock::now() + git_patience;
    auto message = TRY(collector_.receive(limits_.silence));
    while (std::holds_alternative<Notice>(message)) {
        if (Clock::now() > deadline)
            return fail("git took more than {} to look at the task's work", describe(git_patience));
        message = TRY(collector_.receive(limits_.silence));
    }
    const auto* failed = std::get_if<Failed>(&message);
    if (failed == nullptr) return message;
    if (failed->reason != disk_is_full) return Failure(Error{failed->reason, work_refused});
    errno = ENOSPC;
    return system_failure("collect the work");
}

template <class Wanted>
Result<Wanted> CollectorLink::ask(const ToCollector& question) {
    collector_.send(question);
    auto message = TRY(receive());
    if (auto* wanted = std::get_if<Wanted>(&message)) return std::move(*wanted);
    return unexpected(message);
}

Result<RepositoryState> CollectorLink::open(const OpenRepository& repository) {
    return ask<RepositoryState>(repository);
}

Result<HeldCommits> CollectorLink::list_held(const Strings& known) {
    return ask<HeldCommits>(ListHeld{known});
}

Result<FilesCommitted> CollectorLink::commit_files(CommitFiles request, std::vector<PathNote>& notes,
                                                   const Meanwhile& meanwhile) {
    request.largest_file = limits_.one_file.count;
    request.all_files = limits_.all_files.count;
    collector_.send(request);
    if (meanwhile) TRY(meanwhile());
    bool is_sound = true;
    for (notes.clear(); notes.size() <= limits_.entries;) {
        auto message = TRY(receive());
        if (auto* committed = std::get_if<FilesCommitted>(&message)) {
            // A forged index can hold such a path.
            if (!is_sound) return Failure(Error{"the collector named a malformed path", work_refused});
            return std::move(*committed);
        }
        const auto* batch = std::get_if<PathNotes>(&message);
        if (batch == nullptr || batch->notes.empty()) return unexpected(message);
        for (const auto& note : batch->notes) {
            // The name of what was not read is cut short, and is only shown.
            is_sound =
                is_sound && note.why <= LeftOut::half_moved && (note.why == LeftOut::unread || stays_inside(note.path));
            notes.push_back(note);
        }
    }
    return fail("the task left more than {} paths that are not for the branch", limits_.entries);
}

Result<> CollectorLink::fetch_pack(const PackCommits& request, const Path& file) {
    const auto pack = TRY(open_file(file, O_WRONLY | O_CREAT | O_EXCL));
    collector_.send(request);
    while (true) {
        const auto message = TRY(receive());
        if (std::holds_alternative<Done>(message)) return {};
        const auto* content = std::get_if<Content>(&message);
        if (content == nullptr || content->bytes.empty()) return unexpected(message);
        pack_bytes_ += content->bytes.size();
        // Twice the limit, since a pack holds the commits beside the files.
        if (pack_bytes_ > 2 * limits_.all_files.count)
            return fail("the task's work is larger than {}", Bytes{2 * limits_.all_files.count});
        TRY(write_all(pack.get(), content->bytes));
    }
}

}  // namespace berm
