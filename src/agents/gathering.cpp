#include "agents/gathering.hpp"

namespace berm::agents {

Result<> FileReader::start() {
    if (!helper_) helper_.emplace(TRY(Helper<protocol::InspectLink>::start("berm-inspect", std::chrono::minutes(1))));
    return {};
}

Result<protocol::Mentions> FileReader::mentions_in(Form form, std::string text) {
    TRY(start());
    return helper_->ask<protocol::Mentions>(protocol::ReadAgentFile{form, std::move(text)});
}

Result<std::vector<TomlEntry>> FileReader::settings_in(const Path& file) {
    auto text = small_text_of(file);
    if (text.empty()) return std::vector<TomlEntry>{};
    TRY(start());
    const auto form = file.name().ends_with(".toml") ? Form::toml : Form::json;
    auto entries = TRY(helper_->ask<protocol::TomlEntries>(protocol::ReadAgentFile{form, std::move(text)})).entries;
    std::erase_if(entries, [](const TomlEntry& entry) { return entry.key.empty() || entry.values.empty(); });
    return entries;
}

std::string small_text_of(const Path& file) {
    constexpr off_t largest = 1 << 20;
    const auto status = status_of(real_path(file).value_or("")).value_or(FileStatus{});
    return S_ISREG(status.st_mode) && status.st_size <= largest ? contents_of(file) : "";
}

std::vector<Path> Gathering::project_folders() const {
    const auto& plan = setup.plan;
    std::vector<Path> folders{plan.project};
    if (!plan.project.contains(plan.directory)) return folders;
    const auto below = plan.directory.relative_to(plan.project);
    for (const auto name : split(below.str(), '/')) folders.push_back(folders.back() / name);
    return folders;
}

}  // namespace berm::agents
