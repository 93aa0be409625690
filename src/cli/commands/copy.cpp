// `cp`: copies a file or a folder into a task or out of it, whether the task runs or not.

#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "cli/copy/arrival.hpp"
#include "cli/copy/stored_files.hpp"
#include "cli/tasks/guest_call.hpp"
#include "cli/tasks/selection.hpp"
#include "commands/copy_operands.hpp"
#include "task/result/added.hpp"
#include "task/result/outcome.hpp"

namespace berm::cli {
namespace {

using protocol::GuestRole;

// What a source is called in a folder. "." stands for a folder's contents, as it does for cp.
std::string name_in_folder(const Path& source) {
    const auto name = source.name();
    return name.empty() || name == ".." || source == "~" ? "." : name;
}

class Copy {
public:
    Copy(const Project& project, Task& task, const Arguments& arguments, const Withheld& withheld, std::string inside)
        : project_(project),
          task_(task),
          options_(arguments.options),
          withheld_(withheld),
          inside_(std::move(inside)) {}

    Result<> in(const Path& source) {
        const auto real = TRY(withheld_.admit(source));
        const auto mode = status_of(real).value_or(FileStatus{}).st_mode;
        if (!S_ISREG(mode) && !S_ISDIR(mode)) return fail("{} is neither a file nor a folder", source);
        std::map<std::string, Strings> left_out;
        const auto send = [&](const transfer::Sink& sink) {
            return transfer::pack_tree(real, transfer::Times::dropped, sink, [&](const Path& path, const auto& status) {
                const auto objection = withheld_.objection_to(real / path, S_ISDIR(status.st_mode));
                if (!objection.empty()) left_out[objection].push_back(path.str());
                return objection.empty() && !is_whiteout(status);
            });
        };
        // The result has a hidden file as it was, so the copy would be lost.
        if (const auto place = stored_place();
            place && !place->is_in_home && withheld_.of(task_).hides(place->path, S_ISDIR(mode)))
            return refuse("{} is a hidden path in {}. Name another place", place->path, task_.name());

        const auto name = name_in_folder(source);
        if (const auto supervisor = TRY(reach_supervisor(task_))) {
            GuestCall call(*supervisor, task_, command_for(GuestRole::put, {inside_, name}));
            log(real.str(), spelled());
            TRY(send(call.input()));
            TRY(call.finish());
        } else {
            auto place = TRY(hold_stored());
            if (name != "." && (inside_.ends_with('/') || TRY(is_stored_folder(project_, task_, place))))
                place.path = place.path / name;
            TRY(write_stored(project_, task_, place, withheld_.of(task_), send));
            log(real.str(), spelled());
        }
        for (const auto& [objection, paths] : left_out)
            say(fmt::format("left out, since each {}: {}", objection, some_of(paths)));
        return {};
    }

    Result<> out(const std::string& typed) {
        const auto name = name_in_folder(inside_);
        Path destination = typed;
        const bool is_around = typed.ends_with('/') || is_folder(destination);
        TRY(withheld_.check_links(is_around ? destination : destination.parent()));
        if (is_around) destination = real_path(destination).value_or(destination) / (name == "." ? "" : name);
        const auto replaces =
            options_.has(replace_option) ? Arrival::Replaces::any_file : Arrival::Replaces::only_the_named_file;
        const auto left_out =
            TRY(Arrival::receive(destination, replaces, [this](const transfer::Sink& sink) { return read(sink); }));
        log(spelled(), destination.normal().str());
        if (!left_out.empty())
            say("left out, since each is a git directory or a link that leads out of the copy: " + some_of(left_out));
        return {};
    }

private:
    [[nodiscard]] std::string spelled() const { return fmt::format("{}:{}", task_.name(), inside_); }
    void log(const std::string& from, const std::string& to) const {
        task_.folder.log(EventKind::command, shell_words({"cp", from, to}));
    }

    [[nodiscard]] std::optional<StoredPlace> stored_place() const {
        return StoredPlace::of(inside_, task_.record.checkout, project_.host);
    }

    Result<StoredPlace> hold_stored() {
        TRY(hold_settled(project_, task_));
        if (task_.record.throwaway) return refuse("{} was started with --rm, so nothing of it was kept", task_.name());
        if (const auto place = stored_place()) return *place;
        return refuse("{} is not running, and keeps only its project and its home. {} is in neither", task_.name(),
                      inside_);
    }

    Result<> read(const transfer::Sink& sink) {
        const auto supervisor = TRY(reach_supervisor(task_));
        if (!supervisor) return read_stored(project_, task_, TRY(hold_stored()), sink);
        protocol::FrameReader frames;
        return GuestCall(*supervisor, task_, command_for(GuestRole::get, {inside_}))
            .finish([&](std::string_view bytes) -> Result<> {
                frames.feed(bytes);
                while (const auto message = TRY(frames.next<protocol::TreeMessage>())) TRY(sink(*message));
                return {};
            });
    }

    const Project& project_;
    Task& task_;
    const Options& options_;
    const Withheld& withheld_;
    std::string inside_;
};

Result<int> copy(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.tasks.front()));
    const auto& words = arguments.command;
    const bool is_inward = words[0].starts_with('/');
    std::string inside(cut(words[is_inward ? 1 : 0], ':').second);
    const auto secrets =
        is_inward && !arguments.options.has(secrets_option) ? Withheld::Secrets::withheld : Withheld::Secrets::shown;
    const auto withheld = TRY(Withheld::from(project, task, secrets));
    // The branch and the kept files of an added repository are with its own task.
    std::optional<Part> part;
    const auto whole = StoredPlace::absolute(inside, task.record.checkout, project.host);
    const auto* added = last_where(task.record.added, [&](const auto& one) { return one.checkout.contains(whole); });
    if (added != nullptr && !task.record.throwaway) {
        const auto checkout = added->checkout;
        TRY(hold_unless_running(project, task));
        part = TRY(open_part(task, checkout));
        inside = whole.str() + (inside.ends_with('/') ? "/" : "") + (Path(inside).name() == "." ? "/." : "");
    }
    Copy copy(part ? part->project : project, part ? part->task : task, arguments, withheld,
              inside.empty() ? "." : inside);
    TRY(is_inward ? copy.in(words[0]) : copy.out(words[1]));
    return 0;
}

}  // namespace

Handlers copy_handlers() {
    return {{"cp", copy}};
}

}  // namespace berm::cli
