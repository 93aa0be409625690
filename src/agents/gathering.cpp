#include "agents/gathering.hpp"

namespace berm::agents {
namespace {

FileReader::Form form_of_settings(std::string_view name) {
    using Form = FileReader::Form;
    if (name.ends_with(".yml") || name.ends_with(".yaml")) return Form::yaml;
    if (name.ends_with(".md")) return Form::header_hooks;
    return name.ends_with(".toml") ? Form::toml : Form::json;
}

}  // namespace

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
    const auto form = form_of_settings(file.name());
    if (text.empty() || (form == Form::header_hooks && !mentions(text, "\nhooks:"))) return std::vector<TomlEntry>{};
    TRY(start());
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
