#include "task/result/former_worktrees.hpp"

#include <fcntl.h>

#include "base/tree.hpp"

namespace berm {
namespace {

// The times of files lag behind the clock by up to a tick.
constexpr std::chrono::milliseconds tick{11};

void find_former(const Path& top, const Path& folder, const Path& records, std::vector<Path>& found) {
    constexpr std::ptrdiff_t deepest = 3;
    constexpr off_t longest_link = 4096;
    const auto link = top / folder / ".git";
    const auto status = status_of(link).value_or(FileStatus{});
    const Path record = S_ISREG(status.st_mode) && status.st_size < longest_link ? trim(contents_of(link)) : "";
    if (record.parent().name() == "worktrees" && !exists(records / record.name())) return found.push_back(folder);
    if (std::ranges::count(folder.str(), '/') >= deepest) return;
    for (const auto& name : names_in(top / folder)) {
        if (is_real_folder(top / folder / name)) find_former(top, folder / name, records, found);
    }
}

bool was_written_since(const Path& folder, std::chrono::nanoseconds since) {
    bool is_written = false;
    if (const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {
        walk_tree(*opened, [&](const std::string& /*name*/, const FileStatus& entry) {
            is_written = is_written || (!S_ISDIR(entry.st_mode) && modified_in_nanoseconds(entry) >= since.count());
        });
    }
    return is_written;
}

}  // namespace

Strings edited_former_worktrees(const KeptFiles& kept, const Path& layer, std::chrono::system_clock::time_point started,
                                const Strings& known) {
    Strings names;
    for (const auto& [top, spelled] : {std::pair{kept.project(), ""}, {kept.home(), "~/"}}) {
        std::vector<Path> found;
        find_former(top, {}, layer / ".git/worktrees", found);
        for (const auto& path : found) {
            auto name = spelled + path.str();
            if (contains(known, name) || was_written_since(top / path, started.time_since_epoch() - tick))
                names.push_back(std::move(name));
        }
    }
    return names;
}

}  // namespace berm
