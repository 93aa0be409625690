#include "laptop/loan/start_notes.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/tree.hpp"
#include "commands/options.hpp"
#include "laptop/git/note.hpp"
#include "laptop/rig_names.hpp"

namespace berm::laptop {
namespace {

// Another call may not have reached the rig with its loan yet.
constexpr std::uint64_t seconds_to_arrive = 3600;

std::string ended(const Strings& values) {
    std::string text;
    for (const auto& value : values) (text += value) += '\0';
    return text;
}

Strings values_in(std::string_view text) {
    const auto values = split(text, '\0');
    return {values.begin(), values.end()};
}

std::uint64_t milliseconds_now() {
    return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

Path lent_folder(const Call& call) {
    return call.host.data / "rigs/lent" / digest_of({first_name_of(call.host, call.rig)});
}

Result<StartNotes> StartNotes::of(const Call& call) {
    if (call.repository) return StartNotes(TRY(Note::open(call.host, call.rig, *call.repository)).folder);
    return StartNotes(lent_folder(call) / digest_of(call.arguments.options.all(cli::repo_option)));
}

std::string StartNotes::new_name() {
    return fmt::format("{}-{}", milliseconds_now(), random_hex(4));
}

Result<> StartNotes::save(const StartNote& one) const {
    remote::Manifest stored;
    for (const auto& [name, values] : one.typed.values()) stored.set("option/" + name, ended(values));
    stored.set("agents", ended(one.agents));
    stored.set("directory", one.directory.str());
    stored.set("tasks", ended(one.tasks));
    TRY(make_folders(folder_ / "loans", 0700));
    return stored.save(folder_ / "loans" / one.loan);
}

std::vector<StartNote> StartNotes::all() const {
    std::vector<StartNote> found;
    for (const auto& name : names_in(folder_ / "loans")) {
        const auto stored = remote::Manifest::load(folder_ / "loans" / name);
        Options::Values typed;
        for (const auto& [option, values] : stored.beneath("option/")) typed[option] = values_in(values);
        if (!stored.empty() && parse_unsigned(cut(name, '-').first))
            found.push_back({name, Options(std::move(typed)), values_in(stored.get("agents")), stored.get("directory"),
                             values_in(stored.get("tasks"))});
    }
    return found;
}

std::vector<StartNote> StartNotes::for_task(const std::optional<std::string>& task) const {
    auto found = all();
    if (!task) return found.empty() ? found : std::vector{found.back()};
    if (const auto* own = last_where(found, [&](const StartNote& one) { return contains(one.tasks, *task); }))
        return {*own};
    std::erase_if(found, [](const StartNote& one) { return !one.tasks.empty(); });
    return found;
}

Result<> StartNotes::follow(const protocol::StillLent& kept, const std::string& own) const {
    for (auto& one : all()) {
        const auto began = parse_unsigned(cut(one.loan, '-').first).value_or(0);
        const bool may_be_on_its_way = one.loan != own && milliseconds_now() < began + (seconds_to_arrive * 1000);
        Strings tasks;
        for (const auto& [task, loan] : kept.tasks) {
            if (loan == one.loan && TaskName::parse(task)) tasks.push_back(task);
        }
        if (!contains(kept.loans, one.loan) && !(may_be_on_its_way && one.tasks.empty())) {
            TRY(remove_tree(folder_ / "loans" / one.loan));
        } else if (!tasks.empty() && std::exchange(one.tasks, tasks) != tasks) {
            TRY(save(one));
        }
    }
    return {};
}

Result<> StartNotes::note_memory(const Path& folder) const {
    return place_file(folder_ / "lent-memory" / digest_of({folder.str()}), "");
}

bool StartNotes::has_lent_memory(const Path& folder) const {
    return exists(folder_ / "lent-memory" / digest_of({folder.str()}));
}

}  // namespace berm::laptop
