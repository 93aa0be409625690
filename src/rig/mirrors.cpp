#include "rig/mirrors.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <ranges>

#include "base/console.hpp"
#include "rig/branches.hpp"
#include "task/store/project.hpp"

namespace berm::rig {
namespace {

using namespace protocol;

Mirrors*& only_mirrors() {
    static Mirrors* mirrors = nullptr;
    return mirrors;
}

// The LFS files that the pointers in a range name, where the rig has them.
Result<std::set<std::string>> large_files_in(const Repository& repository, const std::string& range) {
    std::set<std::string> ids;
    if (!repository.config.has_lfs() || !exists(repository.common_directory / "lfs")) return ids;
    const auto small = TRY(repository.git.run({"rev-list", "--objects", "--no-object-names", "--filter=blob:limit=1024",
                                               "--filter=object:type=blob", "--stdin"},
                                              range));
    const auto contents = TRY(repository.git.run({"cat-file", "--batch", "--buffer"}, small));
    for (const auto line : split(contents, '\n')) {
        const std::string id(after(line, "oid sha256:"));
        if (is_object_id(id) && exists(remote::large_file_path(repository, id))) ids.insert(id);
    }
    return ids;
}

}  // namespace

Mirrors::Mirrors(const remote::Laptop& laptop, Host host) : laptop_(laptop), host_(std::move(host)) {
    only_mirrors() = this;
}

Mirrors::~Mirrors() {
    only_mirrors() = nullptr;
}

Mirrors& Mirrors::current() {
    return *only_mirrors();
}

Result<> Mirrors::receive(SendCheckouts checkouts) {
    TRY(host_.make_data_folder());
    arrivals_.clear();
    for (auto& news : checkouts.repositories) {
        auto& arrival = arrivals_.emplace_back(std::move(news), remote::ParcelFiles(host_.data / "scratch"));
        TRY(arrival.parcel.receive(arrival.news.parcel, [this] { return remote::as_piece(laptop_.receive()); }));
    }
    return {};
}

Result<> Mirrors::ask_again() {
    MirrorsHold holds;
    for (const auto& arrival : arrivals_) {
        const auto mirror = mirror_of(arrival);
        const auto steady = mirror.is_checked_out() ? TRY(mirror.lock()) : Fd();
        holds.mirrors.push_back({arrival.news.place.common_directory, mirror.held().facts()});
    }
    TRY(laptop_.send(holds));
    auto message = TRY(laptop_.receive());
    auto* checkouts = std::get_if<SendCheckouts>(&message);
    return checkouts != nullptr && !checkouts->repositories.empty() ? receive(std::move(*checkouts))
                                                                    : unexpected(message);
}

// The project's lock is held throughout, so no start sees its submodules halfway. False if a call whose link was
// lost has changed a mirror meanwhile.
Result<bool> Mirrors::apply() {
    std::map<Path, Fd> locks;
    Path outer;
    for (const auto& arrival : arrivals_) {
        const auto& news = arrival.news;
        if (!news.has_state) continue;
        const auto mirror = mirror_of(arrival);
        // Two projects that add each other must not wait for each other.
        if (outer.empty() || !outer.contains(mirror.top())) {
            locks.clear();
            outer = mirror.top();
        }
        if (const auto& common = news.place.common_directory; !locks.contains(common))
            locks.emplace(common, TRY(mirror.lock()));
        auto wanted = mirror.held();
        if (wanted.digest() != news.since) return false;
        wanted.apply(news.changed);
        TRY(mirror.update(wanted, arrival.parcel));
        if (!news.edits.empty()) append(conflicting_, TRY(take_edits(TRY(Repository::at(mirror.top())), news.edits)));
    }
    return true;
}

Result<> Mirrors::update(CheckoutUse use) {
    if (arrivals_.empty()) return {};
    for (const auto& arrival : arrivals_) TRY(mirror_of(arrival).follow_move(arrival.news.moved_from));
    const auto& place = arrivals_.front().news.place;
    const bool is_checked_out = mirror_of(arrivals_.front()).is_checked_out();
    // A command that only looks at tasks is no reason to copy a project that has none here.
    has_project_ = use == CheckoutUse::reads || exists(laptop_.on_rig(place.common_directory) / "HEAD");
    const auto is_enough = [&](const Arrival& arrival) {
        return arrival.news.has_state || (use == CheckoutUse::none && is_checked_out);
    };
    // A second answer may be needed for submodules that the first message did not name.
    for (int round = 0; has_project_; ++round) {
        if (std::ranges::all_of(arrivals_, is_enough) && TRY(apply())) break;
        if (round == 3) return fail("the rig's copy of the project keeps changing. Run the command again");
        TRY(ask_again());
    }
    is_updated_ = true;
    for (auto& arrival : arrivals_) arrival.parcel.discard();
    return laptop_.send(MirrorsUpdated{});
}

Result<> Mirrors::enter(const Path& directory) const {
    if (arrivals_.empty()) return {};
    auto folder = laptop_.on_rig(directory);
    if (!has_project_) {
        folder = laptops_folder(host_) / "no-project";
        for (const auto* part : {".git/objects", ".git/refs"}) TRY(make_folders(folder / part, 0700));
        TRY(replace_file(folder / ".git/HEAD", "ref: refs/heads/none\n", Durability::cached));
    }
    // A folder that is empty or ignored has not come along.
    const auto entered =
        TRY(make_folders_beneath(TRY(open_file(host_.data, O_RDONLY | O_DIRECTORY)), folder.relative_to(host_.data)));
    return check(fchdir(entered.get()), "enter", folder.str());
}

Result<> Mirrors::check_for(const Command& command, const Strings& tasks) const {
    const bool takes_branch = contains(std::array<std::string_view, 3>{"merge", "apply", "resume"}, command.name);
    for (const auto& task : takes_branch ? conflicting_ : Strings{}) {
        if (tasks.empty() || contains(tasks, task))
            return refuse("your commits on agent/{} conflict with what the task has done since. Merge the two first",
                          task);
    }
    for (const auto& arrival : arrivals_) {
        const auto lacking = command.starts_task() ? TRY(mirror_of(arrival).lacking_filters()) : Strings{};
        if (!lacking.empty())
            say(
                fmt::format("{0} lacks your git filter {1}, so the task sees its files as git stores them, and edits "
                            "to them stay off the branch. "
                            "Set the filter up in ~/.gitconfig on {0}",
                            laptop_.rig, some_of(lacking)));
    }
    return {};
}

Result<> Mirrors::tidy(bool removes_idle) const {
    if (!has_project_) return {};
    for (const auto& arrival : arrivals_) {
        if (const auto repository = Repository::at(mirror_of(arrival).top()))
            TRY(repository->git.with_settings({{"gc.auto", "6700"}, {"gc.autodetach", "false"}})
                    .run({"gc", "--auto", "--quiet"}));
    }
    return removes_idle ? mirror_of(arrivals_.front()).remove(host_.data) : Result<>{};
}

bool Mirrors::has_path(const Path& laptops) const {
    return std::ranges::any_of(arrivals_, [&](const Arrival& one) { return one.news.place.top.contains(laptops); });
}

Result<> Mirrors::return_work(const std::map<Path, Strings>& commits) {
    if (!is_updated_ || laptop_.link.closed()) return {};
    ReturnWork work;
    std::list<remote::ParcelFiles> parcels;
    for (auto& arrival : std::views::reverse(arrivals_)) {
        const auto mirror = mirror_of(arrival);
        if (!has_project_ || !mirror.is_checked_out()) continue;
        const auto repository = TRY(Repository::at(mirror.top()));
        auto& has = arrival.news.has;
        auto& returned = work.repositories.emplace_back(arrival.news.place.top);
        TRY(list_branches(repository, arrival.news.last_listing, returned));
        if (commits.contains(mirror.top())) returned.commits = commits.at(mirror.top());
        auto wanted = returned.commits;
        for (const auto& branch : returned.branches) wanted.push_back(branch.value);
        for (const auto& saved : returned.saved) wanted.push_back(saved.value);
        wanted = remote::missing_from(has, wanted);
        if (wanted.empty()) continue;
        auto& parcel = parcels.emplace_back(host_.data / "scratch");
        const auto held = TRY(remote::present_among(repository.git, has));
        TRY(parcel.add_pack(repository, wanted, held));
        for (const auto& id : TRY(large_files_in(repository, remote::range_of(wanted, held))))
            parcel.add_large_file(repository, id);
        returned.parcel = parcel.parcel();
        append(has, wanted);
    }
    if (const auto top = mirror_of(arrivals_.front()).top(); has_project_ && exists(top / ".git"))
        work.tasks = TRY(Project::around(top)).store.task_names();
    TRY(laptop_.send(work));
    for (const auto& parcel : parcels)
        TRY(parcel.send([this](Content piece) { return laptop_.send(std::move(piece)); }));
    return {};
}

}  // namespace berm::rig
