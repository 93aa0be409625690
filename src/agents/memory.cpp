#include "agents/memory.hpp"

#include <fcntl.h>

#include "agents/agent_setup.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"

namespace berm::agents {
namespace {

constexpr off_t largest_note = 256 * 1024;
constexpr std::ptrdiff_t deepest_note = 3;
// Past this, Claude Code ends the name with a hash of its own.
constexpr std::size_t longest_name = 200;

// The agents replace each UTF-16 unit that is no letter or digit.
std::string dashed(std::string_view text) {
    std::string name;
    while (!text.empty()) {
        const auto length = std::max<std::size_t>(utf8_length(text), 1);
        const bool is_plain = length == 1 && std::isalnum(static_cast<unsigned char>(text.front())) != 0;
        name.append(length == 4 ? 2 : 1, is_plain ? text.front() : '-');
        text.remove_prefix(length);
    }
    return name;
}

// The name that Gemini CLI gives a project, unless another has taken it.
std::string short_name_of(const Path& folder) {
    const auto name = lower_case(dashed(folder.name()));
    const auto words = split(name, '-');
    return words.empty() ? "project" : join({words.begin(), words.end()}, "-");
}

Path named_after(const AgentSetup& setup) {
    return setup.agent.memory.named_after == "directory" ? setup.plan.directory : setup.plan.project;
}

std::string name_inside(const AgentSetup& setup) {
    return setup.agent.memory.names.empty() ? dashed(named_after(setup).str()) : short_name_of(named_after(setup));
}

void add_notes(const Fd& folder, const Path& prefix, Notes& notes) {
    auto names = list_folder(folder).value_or(Strings{});
    std::ranges::sort(names);
    for (const auto& name : names) {
        const auto path = prefix / name;
        const auto status = status_of(folder, name).value_or(FileStatus{});
        const bool is_small = S_ISREG(status.st_mode) && name.ends_with(".md") && status.st_size <= largest_note;
        const bool is_inner =
            S_ISDIR(status.st_mode) && !name.ends_with(".md") && std::ranges::count(path.str(), '/') < deepest_note;
        const bool is_wanted = (is_small || is_inner) && !name.starts_with('.') && notes.files.size() < most_notes;
        const auto opened = is_wanted ? open_beneath(folder, name, O_RDONLY | O_NONBLOCK).value_or(Fd()) : Fd();
        if (opened && is_inner) {
            add_notes(opened, path, notes);
        } else if (auto text = opened ? read_all(opened.get()) : fail("it is no note");
                   text && !contains(*text, '\0')) {
            notes.files.push_back({path, std::move(*text)});
        } else {
            notes.others.push_back(path.str());
        }
    }
}

}  // namespace

Notes notes_in(const Fd& folder) {
    Notes notes;
    add_notes(folder, {}, notes);
    return notes;
}

Notes notes_at(const Path& folder) {
    const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY);
    return opened ? notes_in(*opened) : Notes{};
}

std::vector<PlannedFile> notes_to_give(const Path& folder, Strings& notices) {
    auto [files, others] = notes_at(folder);
    Strings redacted;
    for (auto& note : files) {
        auto text = without_secrets(note.content);
        if (text != note.content) redacted.push_back("part of " + note.path.str());
        note.content = std::move(text);
    }
    if (!redacted.empty())
        notices.push_back("left out of the agent's memory, as it may hold a secret: " + some_of(redacted));
    std::erase_if(others, [](const Path& path) { return path.name().starts_with('.'); });
    if (!others.empty())
        notices.push_back("left out of the agent's memory, as it is no Markdown note: " + some_of(others));
    return files;
}

bool is_note(const Path& path, std::string_view text) {
    const auto& name = path.str();
    const auto is_plain = [](std::string_view part) { return !part.starts_with('.'); };
    return !path.is_absolute() && name.ends_with(".md") && !mentions(name, ".md/") && !contains(name, '\0') &&
           std::ranges::all_of(split(name, '/'), is_plain) && std::ranges::count(name, '/') <= deepest_note &&
           std::ssize(text) <= largest_note && !contains(text, '\0');
}

Result<Path> memory_in_home(const AgentSetup& setup) {
    const auto name = name_inside(setup);
    return name.size() > longest_name ? Path() : Path(TRY(fill_in(setup.agent.memory.folder, {{"name", name}})));
}

Result<std::optional<Memory>> find_memory(AgentSetup& setup, const ProjectView& view) {
    const auto& agent = setup.agent;
    const auto& format = agent.memory;
    if (format.folder.empty()) return std::nullopt;
    const auto inside = named_after(setup);
    const auto on_host = format.named_after == "repository" ? view.main_checkout : inside;
    const auto name = name_inside(setup);
    auto hosts_name = dashed(on_host.str());
    if (!format.names.empty()) {
        const auto names = read_agent_settings(agent.on_host(setup.host, format.names)).value_or(Json());
        const auto* listed = object_at(names, "/projects").if_contains(on_host.str());
        hosts_name = name;
        if (listed != nullptr) hosts_name = dashed(text_at(*listed, ""));
        // The name that the project would get may be another's.
        const auto is_taken = [&](const auto& field) { return text_at(field.value(), "") == name; };
        if (listed == nullptr && std::ranges::any_of(object_at(names, "/projects"), is_taken)) hosts_name.clear();
    }
    if (hosts_name.empty() || std::max(name.size(), hosts_name.size()) > longest_name) {
        setup.notices.push_back(
            fmt::format("the agent's memory stays in the task: berm cannot tell where {} keeps that of {}", agent.title,
                        setup.host.abbreviated(on_host)));
        return std::nullopt;
    }
    Memory memory{TRY(memory_in_home(setup)),
                  agent.on_host(setup.host, TRY(fill_in(format.folder, {{"name", hosts_name}})))};
    if (!setup.settings.untrusted) return memory;
    if (!names_in(memory.on_host).empty())
        setup.notices.emplace_back("the agent's memory was left out, since the task is untrusted");
    return std::nullopt;
}

}  // namespace berm::agents
