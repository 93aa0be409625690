#include "layers/carried_layer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "boundary/view/secret_files.hpp"
#include "layers/hidden.hpp"

namespace berm {
namespace {

Result<> build(const Path& project, const std::string& top_folder, const std::vector<Carried>& group,
               const Path& files) {
    Progress progress(fmt::format("copying {}, once", top_folder));
    std::uint64_t total = 0;
    std::uint64_t done = 0;
    for (const auto& carried : group) {
        if (const auto folder = open_file(project / carried.path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW))
            walk_tree(*folder,
                      [&](const std::string& /*name*/, const FileStatus& /*status*/) { progress.show(0, ++total); });
    }
    TRY(make_folders(files));
    const auto top = TRY(open_file(files, O_PATH | O_DIRECTORY));
    for (const auto& carried : group) {
        TRY(make_folders_beneath(top, carried.path.parent()));
        TRY(copy_tree(project / carried.path, files / carried.path, [&] { progress.show(++done, total); }));
        if (carried.on_request) continue;
        // The root may be a link to a folder of the host's.
        if (const auto root = open_beneath(top, carried.root, O_PATH | O_DIRECTORY)) {
            for (const char* name : credential_names) unlinkat(root->get(), name, 0);
        }
    }
    return {};
}

}  // namespace

CarriedStamps::CarriedStamps(Path project, const Path& memos)
    : project_(std::move(project)), file_(memos / digest_of({project_.str(), "carried"})), listed_(contents_of(file_)) {
    if (listed_.empty()) return;
    try {
        walker_ = std::jthread([this] {
            for (const Path path : split(listed_, '\0')) walked_[path] = stamp_of_tree(project_ / path);
        });
    } catch (const std::system_error&) {
        return;  // `of` then does the walk
    }
}

std::string CarriedStamps::of(const Path& path) {
    await();
    asked_ += path.str() + '\0';
    const auto found = walked_.find(path);
    return found != walked_.end() ? found->second : stamp_of_tree(project_ / path);
}

void CarriedStamps::remember() const {
    if (asked_ != listed_ && make_folders(file_.parent(), 0700))
        best_effort(replace_file(file_, asked_, Durability::cached));
}

Result<std::vector<LayerId>> ensure_carried_layers(LayerStore& store, const Path& project,
                                                   const std::vector<Carried>& carried, const Globs& hidden,
                                                   CarriedStamps& known) {
    std::map<std::pair<bool, std::string>, std::vector<Carried>, std::greater<>> groups;
    for (const auto& item : carried)
        groups[{item.on_request, std::string(cut(item.path.str(), '/').first)}].push_back(item);

    std::vector<LayerId> ids;
    for (const auto& group : groups) {
        const auto& top_folder = group.first.second;
        auto stamps = hidden.lines();
        for (const auto& item : group.second) stamps.push_back(known.of(item.path));
        const auto slot = digest_of({project.str(), top_folder, group.first.first ? "requested" : ""});
        ids.push_back(fmt::format("carried_{}-{}", slot, digest_of(stamps)));
        TRY(store.ensure(ids.back(), [&](const Path& draft) -> Result<> {
            TRY(build(project, top_folder, group.second, draft / "files"));
            return remove_hidden(draft / "files", {}, hidden);
        }));
    }
    known.remember();
    return ids;
}

Result<LayerId> ensure_timed_layer(LayerStore& store, const Path& project, const std::vector<TimedFile>& files) {
    Strings stamps;
    for (const auto& file : files)
        stamps.push_back(fmt::format("{} {}.{}", file.source, file.modified.tv_sec, file.modified.tv_nsec));
    auto id = fmt::format("timed_{}-{}", digest_of({project.str()}), digest_of(stamps));
    TRY(store.ensure(id, [&](const Path& draft) -> Result<> {
        Progress progress("giving the files the checkout's times");
        for (const auto& file : files) {
            progress.show(&file - files.data(), files.size());
            const auto copy = draft / "files" / file.path;
            TRY(make_folders(copy.parent()));
            TRY(copy_tree(file.source, copy));
            const std::array times{file.modified, file.modified};
            TRY(check(utimensat(AT_FDCWD, copy.c_str(), times.data(), 0), "set the time of", copy.str()));
        }
        return {};
    }));
    return id;
}

}  // namespace berm
