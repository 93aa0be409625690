#include "cli/copy/pasted_files.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "cli/copy/task_withheld.hpp"
#include "cli/tasks/guest_call.hpp"
#include "remote/pieces.hpp"

namespace berm::cli {
namespace {

// The terminal shows nothing and takes no key meanwhile.
constexpr Duration paste_patience = std::chrono::seconds(20);
constexpr std::size_t digest_length = 64;

Result<std::unique_ptr<protocol::SupervisorLink>> supervisor_of(const Task& task) {
    // The sandbox was running a moment ago, so no supervisor is worth waiting for.
    if (!exists(task.folder.path() / TaskFolder::control_socket)) return not_running(task);
    auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    return supervisor;
}

}  // namespace

Result<std::optional<std::string>> digest_inside(const Task& task, const Path& file) {
    const auto supervisor = TRY(supervisor_of(task));
    std::string digest;
    const auto answered =
        GuestCall(*supervisor, task, command_for(protocol::GuestRole::digest, {file.str()}), paste_patience)
            .finish([&](std::string_view bytes) {
                digest += bytes.substr(0, digest_length - digest.size());
                return Result<>{};
            });
    return answered ? std::optional(digest) : std::nullopt;
}

Result<std::string> hand_in_file(const Task& task, const Path& real, std::string_view content) {
    // In the project, the file would end up on the branch.
    auto inside = fmt::format("/tmp/pasted-{}/{}", random_hex(4), plain_name_for(real.name()));
    const auto supervisor = TRY(supervisor_of(task));
    GuestCall call(*supervisor, task, command_for(protocol::GuestRole::put, {inside, "."}), paste_patience);
    task.folder.log(EventKind::command, shell_words({"paste", real.str(), fmt::format("{}:{}", task.name(), inside)}));
    const auto sink = call.input();
    TRY(sink(protocol::Put{.kind = protocol::Put::Kind::file, .mode = 0644}));
    TRY(remote::send_pieces(content, sink));
    TRY(sink(protocol::Done{}));
    TRY(call.finish());
    return inside;
}

Result<std::optional<PastedFiles>> PastedFiles::named_by(const std::string& text, const TaskName& name) {
    const auto paths = regular_files_in(text);
    if (paths.empty()) return std::nullopt;
    const auto project = TRY(Project::here());
    PastedFiles files(TRY(project.store.load(name.str())), text);
    auto read = read_pasted(paths, TRY(withheld_from(project, files.task_, Withheld::Secrets::withheld)));
    if (!read) {
        files.task_.folder.log(EventKind::approval, "paste: " + read.error().message, Decision::deny);
        return Failure(read.error());
    }
    for (auto& file : *read) {
        if (!TRY(files.is_inside_already(file))) files.files_.push_back(std::move(file));
    }
    if (files.files_.empty()) return std::nullopt;
    return std::optional(std::move(files));
}

// The path of a project's file means the task's own version, which the agent is to read and edit. A picture may have
// been taken anew.
Result<bool> PastedFiles::is_inside_already(const PastedFile& file) const {
    const auto digest = TRY(digest_inside(task_, file.pasted.path));
    if (!digest) return false;
    return (task_.record.checkout.contains(file.real) && !is_picture(file.content)) ||
           digest == to_hex(Sha256().add(file.content).finish());
}

void PastedFiles::log_answer(bool is_yes) const {
    task_.folder.log(EventKind::approval, "paste " + shell_words(needing_a_yes()),
                     is_yes ? Decision::allow : Decision::deny);
}

Result<std::string> PastedFiles::hand_in() const {
    auto files = files_;
    for (auto& file : files) file.inside = TRY(hand_in_file(task_, file.real, file.content));
    return with_paths_inside(text_, files);
}

}  // namespace berm::cli
