#include "helpers/guest/collect/leftovers.hpp"

#include <fcntl.h>

#include <deque>

namespace berm::guest {
namespace {

constexpr std::size_t fewest_worth_packing = 200;
constexpr off_t largest_small_file = 32'768;
constexpr std::size_t files_per_pack = 5000;
constexpr std::size_t bytes_per_pack = mebibytes(16).count;
constexpr std::size_t packs_at_once = 2;

// Empty for what is not a small regular file.
std::string small_content(const Fd& top, const Path& path) {
    const auto file = open_beneath(top, path, O_RDONLY | O_NONBLOCK);
    const auto status = file ? status_of(*file, "") : std::nullopt;
    if (!status || !S_ISREG(status->st_mode) || status->st_size > largest_small_file) return {};
    return read_some(file->get()).value_or("");
}

}  // namespace

Result<> pack_small_files(const CleanGit& git, const Path& top, const std::vector<Path>& paths) {
    if (paths.size() < fewest_worth_packing) return {};
    const auto folder = TRY(open_file(top, O_PATH | O_DIRECTORY));
    std::deque<Capture> running;
    for (auto next = paths.begin(); next != paths.end() || !running.empty();) {
        std::string blobs;
        for (std::size_t count = 0; next != paths.end() && count < files_per_pack && blobs.size() < bytes_per_pack;
             ++next, ++count) {
            if (const auto content = small_content(folder, *next); !content.empty())
                blobs += fmt::format("blob\ndata {}\n{}\n", content.size(), content);
        }
        if (running.size() == packs_at_once || (blobs.empty() && !running.empty())) {
            if (const auto outcome = TRY(git.finish(running.front())); outcome.status != 0)
                return failure_of(outcome, "fast-import");
            running.pop_front();
        }
        if (!blobs.empty()) running.push_back(TRY(git.start({"fast-import", "--quiet", "--depth=0"}, blobs)));
    }
    return {};
}

}  // namespace berm::guest
