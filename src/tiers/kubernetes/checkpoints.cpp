#include "tiers/kubernetes/checkpoints.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "base/encoding.hpp"
#include "boundary/sandbox/usage.hpp"
#include "tiers/kubernetes/pod_spec.hpp"
#include "tiers/kubernetes/pod_status.hpp"
#include "transfer/unpacker.hpp"

namespace berm::kubernetes {
namespace {

using namespace protocol;

// This file names the last checkpoint that was laid, and its time is that checkpoint's. It is empty at the start.
constexpr const char* latest_file = "checkpoint";
constexpr const char* final_mark = "collected";

constexpr const char* loss_file = "loss";
constexpr std::string_view arrived_prefix = "arrived-";
constexpr Duration longest_pause = std::chrono::minutes(2);
constexpr std::uint64_t most_entries = 4'000'000;

const char* mark_of(Moment moment) {
    return moment == Moment::kept_files ? "collected-all" : final_mark;
}

Result<Fd> take_turn(const Path& state) {
    auto folder = TRY(open_file(state, O_RDONLY | O_DIRECTORY));
    TRY(check(TEMP_FAILURE_RETRY(flock(folder.get(), LOCK_EX)), "lock", state.str()));
    return folder;
}

// Laying a checkpoint twice gives the same files.
Result<> lay_arrived(const Fd& top, const Path& state, Durability durability = Durability::on_disk) {
    const auto names = names_in(state);
    std::vector<Path> layers{pod_project};
    std::ranges::copy_if(names, std::back_inserter(layers),
                         [](const std::string& name) { return name.starts_with(pod_share_prefix); });
    for (const auto& name : names) {
        if (!name.starts_with(arrived_prefix)) continue;
        transfer::Unpacker unpacker(top, {}, layers);
        TRY(transfer::replay(TRY(open_file(state / name, O_RDONLY)),
                             [&](const TreeMessage& message) { return unpacker.take(message); }));
        // The pod will not send these files again.
        if (durability == Durability::on_disk) TRY(check(syncfs(top.get()), "write", state.str()));
        TRY(replace_file(state / latest_file, name.substr(arrived_prefix.size()), durability));
        TRY(check(unlink((state / name).c_str()), "remove", name));
    }
    return {};
}

bool is_in_scope(const Put& put, const CheckpointScope& scope) {
    const auto top = cut(put.path, '/').first;
    const auto lies_in = [&](const std::string& root) { return cut(root, '/').first == top; };
    // A share may be one file.
    const bool fits_top =
        put.kind == Put::Kind::folder || (put.kind == Put::Kind::file && top.starts_with(pod_share_prefix));
    return transfer::is_plain_path(put.path) && std::ranges::any_of(scope.roots, lies_in) &&
           (top != put.path || fits_top) && put.kind <= Put::Kind::whiteout;
}

// The sidecar shares a kernel with the task, so it is held to what it was asked for. Returns how many entries came.
Result<std::uint64_t> receive_changes(CheckpointLink& sidecar, const PodNote& note, const CheckpointScope& scope,
                                      const Fd& file) {
    const auto most_bytes = note.scope.most_bytes + mebibytes(512).count;
    // A checkpoint is written twice: as it arrives, and as it is laid.
    const auto room = TRY(free_space(note.state)) / 3;
    std::uint64_t bytes = 0;
    std::uint64_t entries = 0;
    for (bool is_in_file = false;;) {
        auto message = TRY(sidecar.receive(longest_pause));
        const auto* put = std::get_if<Put>(&message);
        const bool is_done = std::holds_alternative<Done>(message);
        if (put != nullptr) {
            if (!is_in_scope(*put, scope)) return fail("the pod sent a file that is not the task's");
            is_in_file = put->kind == Put::Kind::file;
            ++entries;
        } else if (!is_done && !(is_in_file && std::holds_alternative<Content>(message))) {
            return unexpected(message);
        }
        std::string frame;
        encode(message, frame);
        bytes += frame.size();
        if (bytes > most_bytes || entries > most_entries)
            return fail("the pod sent more than its disk limit of {}", Bytes{note.scope.most_bytes});
        if (bytes > room) return fail("the disk that holds {} has too little room for it", note.state);
        TRY(write_all(file.get(), frame));
        if (is_done) return entries;
    }
}

// Returns the first few paths that the pod left out.
Result<Strings> ask_for_checkpoint(CheckpointLink& sidecar, const PodNote& note, const CheckpointScope& scope,
                                   Moment moment, const Fd& top) {
    const auto& state = note.state;
    const TakeCheckpoint request{contents_of(state / latest_file), random_hex(8), scope, moment != Moment::running};
    TRY(sidecar.expect_hello(longest_pause));
    sidecar.send(request);
    const auto arriving = state / "arriving";
    const auto file = TRY(open_file(arriving, O_WRONLY | O_CREAT | O_TRUNC));
    const auto entries = TRY(receive_changes(sidecar, note, scope, file));
    auto left_out = TRY(sidecar.expect<CheckpointTaken>(longest_pause)).left_out;
    TRY(check(rename(arriving.c_str(), (state / fmt::format("{}{}", arrived_prefix, request.name)).c_str()), "keep",
              arriving.str()));
    TRY(lay_arrived(top, state, moment == Moment::running && entries != 0 ? Durability::on_disk : Durability::cached));
    return left_out;
}

CheckpointScope scope_of_kept_files(const PodNote& note) {
    auto roots = note.kept_roots;
    // Temporary files are wanted only for the worktrees that may be among them.
    if (exists(note.state / pod_project / ".git/worktrees"))
        roots.insert(roots.end(), pod_temporary_folders.begin(), pod_temporary_folders.end());
    return {.roots = roots, .most_bytes = note.scope.most_bytes, .has_caches = true};
}

Result<> close_with(CheckpointLink& sidecar, const PodNote& note, Moment moment, const Strings& left_out) {
    const auto loss =
        "lost with the pod, as they are past --disk, too many or nested too deep: " + some_of(left_out).substr(0, 1000);
    if (!left_out.empty() && moment == Moment::last) TRY(write_file(note.state / loss_file, "these were " + loss));
    if (!left_out.empty() && moment == Moment::kept_files && !exists(note.state / loss_file))
        add_notice(note.state, "these ignored files were " + loss);
    TRY(write_file(note.state / mark_of(moment), ""));
    // Stop lets an evicted pod go.
    if (moment == Moment::last && !note.kept_roots.empty()) return {};
    sidecar.send(Stop{});
    best_effort(sidecar.receive(std::chrono::seconds(2)));
    return {};
}

Result<> note_loss(const Path& state, const std::string& why) {
    const auto latest = state / latest_file;
    const auto age = std::chrono::seconds(std::time(nullptr) - status_of(latest).value_or(FileStatus{}).st_mtim.tv_sec);
    const auto kept =
        contents_of(latest).empty()
            ? "No checkpoint had been taken, so this sandbox's work is lost. --checkpoint takes them more often"
            : fmt::format("The task keeps its last checkpoint, of {} ago; what it did after that is lost",
                          describe(std::max(age, std::chrono::seconds(1))));
    TRY(write_file(state / loss_file, fmt::format("the pod is gone ({}). {}", why, kept)));
    return write_file(state / final_mark, "");
}

Result<> save_work(const PodNote& note) {
    const auto taken = take_checkpoint(note, Moment::last);
    if (taken) {
        // Installs can be gigabytes, and an evicted pod has only seconds. So they come after the work.
        const auto kept = note.kept_roots.empty() ? Result<>{} : take_checkpoint(note, Moment::kept_files);
        if (!kept)
            add_notice(note.state,
                       "the pod's installs, home and --copy folders could not be fetched: " + kept.error().message);
        return {};
    }
    const auto status = PodStatus::of(note.cluster, note.name());
    if (status && !status->sidecar_runs)
        return note_loss(note.state, status->reason.empty() ? "it ended" : status->reason);
    const auto left = std::chrono::seconds(note.deadline - std::time(nullptr));
    if (left.count() < 0) return note_loss(note.state, "its deadline has passed");
    return fail(
        "cannot fetch the newest work from the pod {} in {}, whose deadline is in {}: {}. To do with its last "
        "checkpoint, remove {}",
        note.name(), note.cluster.str(), describe(left), (status ? taken.error() : status.error()).message, note.file);
}

}  // namespace

Result<> take_checkpoint(const PodNote& note, Moment moment) {
    const auto top = TRY(take_turn(note.state));
    TRY(lay_arrived(top, note.state));
    if (exists(note.state / mark_of(moment))) return {};
    if (confine::measure_folder(note.state).count / 2 > note.scope.most_bytes + gibibytes(1).count)
        return fail("the pod's checkpoints are far over its disk limit of {}", Bytes{note.scope.most_bytes});
    auto visit = TRY(note.cluster.visit(note.name(), sidecar_container, sidecar_command("checkpoint")));
    CheckpointLink sidecar(std::move(visit.stream));
    const auto scope = moment == Moment::kept_files ? scope_of_kept_files(note) : note.scope;
    const auto left_out = ask_for_checkpoint(sidecar, note, scope, moment, top);
    if (!left_out) return Failure(visit.log.explain(left_out.error()));
    return moment == Moment::running ? Result<>{} : close_with(sidecar, note, moment, *left_out);
}

Result<> close_checkpoints(const Path& state) {
    TRY(lay_arrived(TRY(take_turn(state)), state));
    return exists(state / latest_file) && !exists(state / final_mark) ? note_loss(state, "it was given up")
                                                                      : Result<>{};
}

Result<> collect_pod(const PodNote& note) {
    if (note.keeps_work && exists(note.state / latest_file)) TRY(save_work(note));
    // Otherwise the note stays, for `gc`.
    if (note.cluster.delete_pod(note.name())) note.withdraw();
    return {};
}

Result<> mark_started(const Path& state) {
    return write_file(state / latest_file, "");
}

void add_notice(const Path& state, const std::string& text) {
    if (const auto file = open_file(state / "notices", O_WRONLY | O_CREAT | O_APPEND))
        best_effort(write_all(file->get(), inert(text) + "\n"));
}

Strings notices_in(const Path& state) {
    const auto text = contents_of(state / "notices");
    const auto lines = split(text, '\n');
    Strings notices(lines.begin(), lines.end());
    if (auto loss = contents_of(state / loss_file); !loss.empty()) notices.push_back(std::move(loss));
    return notices;
}

std::optional<std::string> take_loss(const Path& state) {
    auto loss = contents_of(state / loss_file);
    unlink((state / loss_file).c_str());
    return loss.empty() ? std::nullopt : std::optional(std::move(loss));
}

}  // namespace berm::kubernetes
