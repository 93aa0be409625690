// `cp`: copies a file or a folder into a task or out of it, whether the task runs or not.

#include "cli/commands/commands.hpp"
#include "cli/copy/laptop_end.hpp"
#include "cli/copy/stored_files.hpp"
#include "cli/tasks/guest_call.hpp"
#include "cli/tasks/selection.hpp"
#include "task/result/added.hpp"
#include "task/result/outcome.hpp"

namespace berm::cli {
namespace {

using protocol::GuestRole;

class Copy {
public:
    Copy(const Project& project, Task& task, const Withheld& withheld, std::string inside)
        : project_(project), task_(task), withheld_(withheld), inside_(std::move(inside)) {}

    Result<> in(const Path& source, HostEnd& end) {
        if (const auto* laptop = remote::laptop()) {
            const auto taken = TRY(take_from_laptop(*laptop, project_.store.scratch(), withheld_, end));
            return put(source, taken.source, [&](const transfer::Sink& sink) { return taken.tree.give_to(sink); });
        }
        const auto real = TRY(end.admit(source));
        return put(source, {real, is_folder(real)}, [&](const transfer::Sink& sink) { return end.send(real, sink); });
    }

    Result<> out(const TypedCopy& typed, HostEnd& end) {
        const TreeSource tree = [this](const transfer::Sink& sink) { return read(sink); };
        const auto* laptop = remote::laptop();
        if (laptop != nullptr) TRY(give_to_laptop(*laptop, project_.store.scratch(), tree));
        log(spelled(), laptop != nullptr ? typed.on_host : TRY(end.receive(typed, tree)).str());
        return {};
    }

private:
    Result<> put(const Path& source, const protocol::CopySource& found, const TreeSource& send) {
        const auto& real = found.real;
        const auto& own_rules = withheld_.of(task_.record.checkout);
        // The result has a hidden file as it was, so the copy would be lost.
        if (const auto place = stored_place();
            place && !place->is_in_home && own_rules.hides(place->path, found.is_folder))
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
            TRY(write_stored(project_, task_, place, own_rules, send));
            log(real.str(), spelled());
        }
        return {};
    }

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
    const Withheld& withheld_;
    std::string inside_;
};

Result<int> copy(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.tasks.front()));
    const auto typed = TypedCopy::of(arguments);
    const auto withheld = TRY(withheld_from(project, task, typed.secrets));
    auto inside = typed.inside;
    // The laptop's name for a place in the project.
    if (const auto* laptop = remote::laptop(); laptop != nullptr && inside.starts_with('/')) {
        const auto holds_it = [&](const Path& checkout) { return checkout.contains(laptop->on_rig(inside)); };
        if (holds_it(task.record.checkout) ||
            std::ranges::any_of(task.record.added, holds_it, &AddedRepository::checkout))
            inside.insert(0, laptop->root.str());
    }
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
    Copy copy(part ? part->project : project, part ? part->task : task, withheld, inside);
    HostEnd end(withheld);
    TRY(typed.is_inward ? copy.in(typed.on_host, end) : copy.out(typed, end));
    end.say_what_was_left_out();
    return 0;
}

}  // namespace

Handlers copy_handlers() {
    return {{"cp", copy}};
}

}  // namespace berm::cli
