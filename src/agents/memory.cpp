#include "agents/memory.hpp"

#include <fcntl.h>

#include "agents/agent_setup.hpp"
#include "agents/settings_file.hpp"

namespace berm::agents {
namespace {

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

void add_notes(const Fd& folder, const Path& prefix, Notes& notes) {
    constexpr std::size_t most_notes = 500;
    constexpr off_t largest_note = 256 * 1024;
    constexpr std::ptrdiff_t deepest_note = 3;
    auto names = list_folder(folder).value_or(Strings{});
    std::ranges::sort(names);
    for (const auto& name : names) {
        const auto path = prefix / name;
        const auto status = status_of(folder, name).value_or(FileStatus{});
        const bool is_note = S_ISREG(status.st_mode) && name.ends_with(".md") && status.st_size <= largest_note;
        const bool is_inner =
            S_ISDIR(status.st_mode) && !name.ends_with(".md") && std::ranges::count(path.str(), '/') < deepest_note;
        const bool is_wanted = (is_note || is_inner) && !name.starts_with('.') && notes.files.size() < most_notes;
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

Result<std::optional<Memory>> find_memory(AgentSetup& setup, const ProjectView& view) {
    // Past this, Claude Code ends the name with a hash of its own.
    constexpr std::size_t longest_name = 200;
    const auto& agent = setup.agent;
    const auto& format = agent.memory;
    if (format.folder.empty()) return std::nullopt;
    const auto inside = format.named_after == "directory" ? setup.plan.directory : setup.plan.project;
    const auto on_host = format.named_after == "repository" ? view.main_checkout : inside;
    auto name = dashed(inside.str());
    auto hosts_name = dashed(on_host.str());
    if (!format.names.empty()) {
        const auto names = read_agent_settings(agent.on_host(setup.host, format.names)).value_or(Json());
        const auto* listed = object_at(names, "/projects").if_contains(on_host.str());
        hosts_name = name = short_name_of(inside);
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
    Memory memory{TRY(fill_in(format.folder, {{"name", name}})),
                  agent.on_host(setup.host, TRY(fill_in(format.folder, {{"name", hosts_name}})))};
    if (!setup.settings.untrusted) return memory;
    if (!names_in(memory.on_host).empty())
        setup.notices.emplace_back("the agent's memory was left out, since the task is untrusted");
    return std::nullopt;
}

}  // namespace berm::agents
