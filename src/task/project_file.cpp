#include "task/project_file.hpp"

#include "base/files.hpp"
#include "base/tree.hpp"
#include "config/planner.hpp"
#include "task/outside_projects.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

constexpr std::string_view trust_format = "berm trust 1";

using Text = std::optional<std::string>;

Path trust_file(const Store& store) {
    return store.folder() / "trust";
}

Result<Text> read_from(const Path& checkout) {
    const auto path = checkout / project_file_name;
    if (const auto real = real_path(path); real && !checkout.contains(*real))
        return fail("{} is a link that leads out of the project, to {}. Make it a file", path, *real);
    return read_settings_file(path);
}

std::optional<TaskRecord> task_checked_out(const Project& project, const Repository& checkout) {
    constexpr std::string_view on_task = "ref: refs/heads/agent/";
    const auto head = contents_of(checkout.git_directory / "HEAD");
    if (!head.starts_with(on_task)) return std::nullopt;
    auto task = project.store.load(trim(head.substr(on_task.size())));
    return task ? std::optional(std::move(task->record)) : std::nullopt;
}

Result<Text> read_text(const Project& project, const Repository& checkout) {
    const auto task = task_checked_out(project, checkout);
    if (!task) return read_from(checkout.top);
    const auto origin = project.checkout_of(*task);
    if (!task_checked_out(project, origin)) return read_from(origin.top);
    const auto text_in = [&](const std::string& commit) {
        auto text = checkout.git.run({"cat-file", "blob", fmt::format("{}:{}", commit, project_file_name)});
        return text ? Text(std::move(*text)) : std::nullopt;
    };
    auto at_start = text_in(task->start.str());
    return at_start == text_in("HEAD") ? read_from(checkout.top) : at_start;
}

}  // namespace

Result<std::optional<ProjectFile>> read_project_file(const Project& project, const Repository& checkout) {
    auto text = TRY(read_text(project, checkout));
    if (!text) return std::nullopt;
    const bool trusted = TRY(trusted_text(project.store)) == text;
    return std::optional(ProjectFile{std::move(*text), trusted});
}

Result<Text> trusted_text(const Store& store) {
    if (!exists(trust_file(store))) return std::nullopt;
    const auto stored = TRY(read_file(trust_file(store)));
    const auto [format, text] = cut(stored, '\n');
    // What cannot be read is not trusted.
    return format == trust_format ? Text(text) : std::nullopt;
}

Result<> set_trusted_text(const Project& project, const Text& text) {
    if (!text) return remove_tree(trust_file(project.store));
    TRY(project.store.make(project.repository.common_directory));
    return replace_file(trust_file(project.store), fmt::format("{}\n{}", trust_format, *text), Durability::on_disk);
}

Result<> prepare_data_folder(const Project& project, const Repository& checkout) {
    // Checked before the data folder is made, which must not happen inside the project.
    TRY(check_project_place(project.host, checkout.top));
    return project.host.make_data_folder();
}

Result<Configuration> configure(const Project& project, const Repository& checkout, const Options& typed) {
    TRY(prepare_data_folder(project, checkout));
    const auto implied =
        is_clone(project.host, checkout) ? Options(Options::Values{{"untrusted", {"true"}}}) : Options();
    return Configuration::load(project.host, checkout.top, TRY(read_project_file(project, checkout)),
                               implied.followed_by(typed));
}

}  // namespace berm
