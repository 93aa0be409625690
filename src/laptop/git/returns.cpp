#include "laptop/git/returns.hpp"

#include "base/console.hpp"
#include "boundary/import/pack_checker.hpp"
#include "commands/options.hpp"
#include "laptop/git/worktree.hpp"
#include "settings/task_name.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

// The size of the work is measured from a commit that the rig was given, or else from nothing.
Result<ObjectId> measure_of(const Mirrored& mirrored) {
    if (!mirrored.has.empty()) return ObjectId::parse(mirrored.has.front());
    const auto& git = mirrored.repository.git;
    return make_commit(mirrored.repository,
                       {TRY(git.run_for_id({"mktree"})), {}, "Nothing", TRY(fixed_authorship(git, {}))});
}

// A clone that was made with --reference borrows from other folders.
Result<std::vector<Path>> object_folders_of(const Repository& repository) {
    auto folders = repository.object_folders();
    if (!exists(folders.front() / "info/alternates")) return folders;
    const auto counts =
        TRY(repository.git.with_settings({{"core.quotepath", "false"}}).run({"count-objects", "--verbose"}));
    for (const auto line : split(counts, '\n')) {
        if (line.starts_with("alternate: ")) folders.emplace_back(after_fields(line, 1));
    }
    return folders;
}

class Returns : public CallPart {
public:
    Returns(Call& call, Checkouts& checkouts) : call_(call), checkouts_(checkouts) {}

    Result<bool> handle(FromRig& message) override {
        const auto* work = std::get_if<ReturnWork>(&message);
        if (work == nullptr) return false;
        notices_.clear();
        for (const auto& name : work->tasks) TRY(TaskName::parse(name));
        TRY(checkouts_.project().note.change([&](Note& note) -> Result<> {
            note.tasks = work->tasks;
            return {};
        }));
        if (call_.is("rm") || call_.is("gc")) TRY(remove_idle_worktrees(checkouts_.project(), work->tasks));
        for (const auto& returned : work->repositories) TRY(take(returned));
        if (work->tasks.empty() && call_.is("gc") && call_.arguments.options.has(cli::all_option)) {
            for (const auto& returned : work->repositories)
                TRY(TRY(checkouts_.at(returned.top))->forget_what_was_sent());
        }
        return true;
    }

    Result<int> finish(Result<int> outcome) override {
        for (const auto& notice : notices_) say(notice);
        return outcome;
    }

private:
    Result<> take(const ReturnedWork& returned) {
        auto& mirrored = *TRY(checkouts_.at(returned.top));
        std::map<TaskName, ObjectId> branches;
        auto tips = returned.commits;
        for (const auto& [task, tip] : returned.branches) {
            branches.emplace(TRY(TaskName::parse(task)), TRY(ObjectId::parse(tip)));
            tips.push_back(tip);
        }
        for (const auto& saved : returned.saved) tips.push_back(saved.value);
        for (const auto& tip : tips) TRY(ObjectId::parse(tip));
        tips = remote::missing_from(mirrored.has, tips);

        remote::ParcelFiles parcel(checkouts_.scratch());
        TRY(parcel.receive(returned.parcel, [this] { return remote::as_piece(call_.channel.receive()); }));
        if (parcel.packs().size() != (tips.empty() ? 0 : 1))
            return fail("{} did not send one pack for its work", call_.rig);
        // The pack builds on objects that nothing in the repository keeps, such as those of uncommitted work.
        if (!tips.empty() && TRY(remote::present_among(mirrored.repository.git, mirrored.has)) != mirrored.has) {
            notices_.emplace_back("git has pruned this repository meanwhile, so the work comes with the next command");
            return {};
        }
        if (!tips.empty()) TRY(admit(mirrored, parcel, tips));
        return mirrored.note.change([&](Note& note) -> Result<> {
            const bool is_same_series = note.series == returned.series;
            if (is_same_series && returned.listing < note.listing) return {};
            const auto absence = is_same_series ? Absence::removed : Absence::unexplained;
            append(notices_, TRY(follow_branches(mirrored, branches, returned.edits, absence)));
            TRY(follow_saved(mirrored, returned.saved, absence));
            note.series = returned.series.substr(0, returned.series.find('\0'));
            note.listing = returned.listing;
            return {};
        });
    }

    Result<> admit(Mirrored& mirrored, const remote::ParcelFiles& parcel, const Strings& tips) {
        const auto checked = check(mirrored, parcel.packs().front(), tips);
        if (!checked)
            return fail("refused the work that {0} sent, and took none of it: {1}. It is still on {0}", call_.rig,
                        checked.error().message);
        TRY(parcel.store_in(mirrored.repository));
        TRY(check_stored(mirrored.repository.git, remote::range_of(tips, mirrored.has)));
        append(mirrored.has, tips);
        return {};
    }

    [[nodiscard]] Result<> check(const Mirrored& mirrored, const Path& pack, const Strings& tips) const {
        const auto& repository = mirrored.repository;
        const auto start = TRY(measure_of(mirrored));
        const auto folder = TRY(ScratchFolder::make_in(checkouts_.scratch()));
        const auto checker = TRY(PackChecker::start(TRY(git_to_show(repository.git.program(), call_.host.home)),
                                                    folder.path() / "git", TRY(object_folders_of(repository)), start,
                                                    contents_of(repository.common_directory / "shallow")));
        TRY(copy_tree(pack, checker.pack()));
        auto known = mirrored.has;
        known.push_back(start.str());
        // One pack may hold the work of many tasks, loose files included.
        ImportLimits limits;
        limits.objects = limits.entries;
        limits.one_object = limits.one_file;
        limits.inflated_objects = {limits.all_files.count + limits.inflated_objects.count};
        TRY(checker.check({.pack = checker.pack(),
                           .start = start.str(),
                           .tips = tips,
                           .known = known,
                           .limits = limits,
                           .tips_are_tags = true,
                           .is_partial_clone = repository.config.is_partial_clone(),
                           .borrows_all = true}));
        return {};
    }

    Call& call_;
    Checkouts& checkouts_;
    Strings notices_;
};

}  // namespace

std::unique_ptr<CallPart> returns_part(Call& call, Checkouts& checkouts) {
    return std::make_unique<Returns>(call, checkouts);
}

}  // namespace berm::laptop
