#include "laptop/git/checkouts.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/console.hpp"
#include "boundary/view/secret_files.hpp"
#include "commands/options.hpp"
#include "laptop/git/left_out.hpp"
#include "laptop/git/revisions.hpp"
#include "laptop/git/worktree.hpp"
#include "settings/path_presets.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

bool starts_anew(const Call& call) {
    return call.is("run") || call.is("shell") || call.is("loop");
}

// A checkout of a task's branch has the task's berm.toml, which may hide less.
Result<bool> is_on_task_branch(const Repository& repository) {
    return TRY(repository.git.ask({"symbolic-ref", "--quiet", "HEAD"})).value_or("").starts_with(remote::task_branches);
}

Result<> remember_settings(const Call& call, const Repository& repository, const Settings& settings, Note& note) {
    const auto lines = hidden_by(settings, repository.top, HeldOut::shown).lines();
    if (starts_anew(call) && !note.hidden.empty() && !TRY(is_on_task_branch(repository))) note.hidden.clear();
    if (!lines.empty() && !contains(note.hidden, lines)) note.hidden.push_back(lines);
    for (const auto& file : settings.env_files) {
        // The values of a file that git does not have yet must not reach the rig's disk as uncommitted work.
        const auto path = real_path(file).value_or("/");
        if (!repository.top.contains(path) ||
            !TRY(repository.git.run({"ls-files", "--", ":(literal)" + path.str()})).empty() ||
            TRY(repository.git.ask({"check-ignore", "--quiet", "--", path.str()})) || looks_secret(path))
            continue;
        const Strings line{Globs::exactly(path.relative_to(repository.top))};
        if (!contains(note.hidden, line)) note.hidden.push_back(line);
    }
    if (repository.top != call.repository.value().top) return {};
    if (starts_anew(call) && note.tasks.empty()) note.with.clear();
    if (starts_anew(call) && !contains(note.tasks, Note::new_task)) note.tasks.emplace_back(Note::new_task);
    for (const auto& path : call.command.runs_sandboxes() ? settings.with : Strings{}) {
        if (!is_folder(path)) return fail("--with: {} is not a folder. Give another repository's checkout", path);
        const auto other = Repository::around(TRY(real_path(path)));
        if (!other) return fail("--with: {}", other.error().message);
        if (!contains(note.with, other->top.str())) note.with.push_back(other->top.str());
    }
    return {};
}

}  // namespace

Result<> Checkouts::take_turn(const Note& note) {
    if (turn_) return {};
    auto lock = TRY(open_file(note.folder / "sending-lock", O_RDWR | O_CREAT));
    auto patience = Clock::now() + std::chrono::seconds(2);
    while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) return system_failure("lock", note.folder.str());
        TRY(call_.channel.pause(Duration(10)));
        if (Clock::now() < patience) continue;
        patience = Clock::time_point::max();
        call_.channel.terminal().tell(
            fmt::format("waiting for another berm, which is sending this project to {}", call_.rig));
    }
    turn_ = std::move(lock);
    return {};
}

Result<Mirrored*> Checkouts::add(const Repository& repository, const Note& note, const Path& prefix,
                                 const std::vector<Strings>& hidden, bool with_state) {
    auto& mirrored = all_.emplace_back(repository, note, prefix, hidden, scratch());
    if (with_state) TRY(mirrored.look());
    for (const auto& path : mirrored.submodules()) {
        const auto inner = Repository::at(repository.top / path);
        if (!inner) continue;  // the rig says that it is empty
        auto* added =
            TRY(add(*inner, TRY(Note::open(call_.host, call_.rig, *inner)), prefix / path, hidden, with_state));
        mirrored.redactor.add_submodule(path, added->redactor, TRY(added->is_redacted()));
    }
    return &mirrored;
}

Result<> Checkouts::add_project(const Repository& repository, const std::optional<Configuration>& configuration,
                                bool with_state) {
    auto note = TRY(Note::open(call_.host, call_.rig, repository));
    if (with_state && configuration)
        TRY(note.change(
            [&](Note& fresh) { return remember_settings(call_, repository, configuration->settings, fresh); }));
    auto hidden = note.hidden;
    // The project's own rules hold in the repositories that it adds.
    if (!all_.empty()) append(hidden, project().note.hidden);
    TRY(add(repository, note, {}, hidden, with_state));
    return {};
}

Result<> Checkouts::gather(bool with_state) {
    const auto& repository = call_.repository.value();
    if (with_state) TRY(take_turn(TRY(Note::open(call_.host, call_.rig, repository))));
    if (with_state && !call_.configuration) call_.configuration = TRY(configure(call_, repository, {}));
    all_.clear();
    TRY(add_project(repository, call_.configuration, with_state));
    for (const auto& top : Strings(project().note.with)) {
        const auto other = Repository::at(top);
        const auto is_same = [&](const Mirrored& one) {
            return one.repository.common_directory == other->common_directory;
        };
        if (!other || std::ranges::any_of(all_, is_same)) continue;
        TRY(add_project(*other, with_state ? std::optional(TRY(configure(call_, *other, {}))) : std::nullopt,
                        with_state));
    }
    for (const auto& [ref, commit] : named_) project().send_ref(ref, commit);
    return {};
}

Result<> Checkouts::send(bool with_state) {
    SendCheckouts message;
    std::list<remote::ParcelFiles> parcels;
    std::uint64_t total = 0;
    for (auto& mirrored : all_) {
        message.repositories.push_back(TRY(mirrored.news(with_state, parcels.emplace_back(scratch()))));
        total += parcels.back().size();
    }
    is_awaited_ = true;
    TRY(call_.channel.send(message));
    Progress progress(fmt::format("sending {} to {}", Bytes{total}, call_.rig));
    std::uint64_t done = 0;
    for (const auto& parcel : parcels) {
        TRY(parcel.send([&](Content piece) {
            progress.show(done += piece.bytes.size(), total);
            return call_.channel.send(std::move(piece));
        }));
    }
    return {};
}

Result<> Checkouts::prepare() {
    const auto use = call_.command.checkout;
    const bool names_commits = call_.arguments.options.has(cli::onto_option);
    TRY(gather(use == CheckoutUse::reads || names_commits));
    if (use == CheckoutUse::compares && !turn_ && !project().held.empty()) TRY(gather(true));
    if (turn_) named_ = TRY(name_commits_for_rig(call_, project()));
    for (const auto& [ref, commit] : named_) project().send_ref(ref, commit);
    if (starts_anew(call_)) {
        for (const auto& mirrored : all_) TRY(refuse_taken_name(call_, mirrored));
        append(call_.notices, notices_on_what_stays(call_, all_));
    }
    if (const auto& tasks = project().note.tasks; call_.is("resume") && (call_.arguments.task() || tasks.size() == 1)) {
        const auto task = TaskName::parse(call_.arguments.task() ? call_.arguments.tasks.front() : tasks.front());
        if (task && contains(tasks, task->str())) TRY(commit_opened_edits(project(), *task, scratch()));
    }
    // With no manifest of its own, the laptop first asks what the rig has.
    return send(turn_ && !project().held.empty());
}

Result<bool> Checkouts::handle(FromRig& message) {
    constexpr int most_answers = 8;
    if (!is_awaited_) return false;
    if (auto* holds = std::get_if<MirrorsHold>(&message); holds != nullptr && ++answers_ <= most_answers) {
        if (!turn_) TRY(gather(true));
        for (auto& mirrored : all_) {
            const auto held = std::ranges::find(holds->mirrors, mirrored.repository.common_directory,
                                                &HeldByMirror::common_directory);
            if (held != holds->mirrors.end()) mirrored.held = remote::Manifest(held->manifest);
        }
        TRY(send(true));
        return true;
    }
    if (!std::holds_alternative<MirrorsUpdated>(message)) return false;
    for (auto& mirrored : all_) TRY(mirrored.note_as_sent());
    turn_.close();
    is_awaited_ = false;
    return true;
}

Result<Mirrored*> Checkouts::at(const Path& top) {
    const auto found = std::ranges::find(all_, top, [](const Mirrored& one) { return one.repository.top; });
    if (found != all_.end()) return &*found;
    return fail("{} named a repository that it was not sent: {}", call_.rig, top.str().substr(0, 200));
}

Result<> Checkouts::look_again() {
    return gather(true);
}

Result<> Checkouts::send_again() {
    TRY(send(true));
    while (is_awaited_) {
        auto message = TRY(call_.channel.receive());
        if (!TRY(handle(message))) return unexpected(message);
    }
    return {};
}

}  // namespace berm::laptop
