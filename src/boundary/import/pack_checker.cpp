#include "boundary/import/pack_checker.hpp"

#include "base/files.hpp"
#include "boundary/import/collector_link.hpp"

namespace berm {

Result<PackChecker> PackChecker::start(const ShownGit& git, const Path& folder, const std::vector<Path>& borrowed,
                                       const ObjectId& sample, const std::string& shallow) {
    constexpr std::size_t sha1_size = 20;
    PackChecker checker(TRY(Helper<protocol::QuarantineLink>::start("berm-quarantine", std::chrono::minutes(30))),
                        folder);
    TRY(make_folders(checker.pack().parent()));
    TRY(make_folders(folder / "refs"));
    TRY(write_file(folder / "HEAD", "ref: refs/heads/none\n"));
    TRY(write_file(
        folder / "config",
        fmt::format("[core]\nrepositoryformatversion = 1\nbare = true\nfsync = none\n[extensions]\nobjectformat = {}\n",
                    sample.size() == sha1_size ? "sha1" : "sha256")));
    if (!shallow.empty()) TRY(write_file(folder / "shallow", shallow));
    // The helper confines itself while the pack is on its way.
    TRY(checker.helper_.send(protocol::OpenQuarantine{git.program, git.needs, folder, borrowed}));
    return checker;
}

Result<protocol::PackChecked> PackChecker::check(const protocol::CheckPack& request, const Meanwhile& meanwhile) const {
    TRY(helper_.expect<protocol::Ready>());
    TRY(helper_.send(request));
    if (meanwhile) TRY(meanwhile());
    auto checked = helper_.expect<protocol::PackChecked>();
    if (checked)
        return checked->trees.size() == request.tips.size() + 1 ? checked : helper_.broken("its answer is incomplete");
    if (checked.error().code == helper_failed) return checked;
    if (checked.error().message != protocol::disk_is_full) return Failure(Error{checked.error().message, work_refused});
    errno = ENOSPC;
    return system_failure("check the work");
}

}  // namespace berm
