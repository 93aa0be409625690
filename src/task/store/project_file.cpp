#include "task/store/project_file.hpp"

#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "task/store/compose_file.hpp"
#include "task/store/devcontainer_file.hpp"
#include "task/store/outside_projects.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

constexpr std::string_view trust_format = "berm trust 1";

using Text = std::optional<std::string>;

Path trust_file(const Store& store, Trusted kind) {
    constexpr std::array names{"trust",         "trust-devcontainer", "trust-paths", "trust-agent-paths",
                               "trust-compose", "chosen-devcontainer"};
    return store.folder() / names.at(static_cast<std::size_t>(kind));
}

Result<Text> read_from(const Path& checkout, const Path& file) {
    const auto path = checkout / file;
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

// Nothing where the commit has no such file.
Result<Text> read_from_commit(const Git& git, const ObjectId& commit, const Path& file) {
    const auto answer =
        TRY(git.run({"cat-file", "--batch=%(objecttype)", "--follow-symlinks"}, fmt::format("{}:{}\n", commit, file)));
    const auto [kind, content] = cut(answer, '\n');
    if (kind.ends_with(" missing") || kind.starts_with("notdir ")) return std::nullopt;
    if (kind != "blob" || contains(file.str(), '\n'))
        return fail("at {}, {} is neither a file nor a link to one of the project's. Make it a file", commit.brief(),
                    file);
    return Text(content.substr(0, content.size() - 1));
}

// The checkout may hold the branch's files. But `init` leaves berm.toml uncommitted, so the checkout's text counts if
// the user has trusted it, it is an edit of the base's, and it is not the branch's.
Result<Text> read_from_base(const Project& project, const Repository& checkout, const Work& checked, const Path& file) {
    const auto& git = checkout.git;
    auto at_base = TRY(read_from_commit(git, checked.base, file));
    if (file != project_file_name) return at_base;
    auto own = read_from(checkout.top, file).value_or(std::nullopt);
    const auto head = TRY(find_commit(git, "HEAD"));
    if (!own || own == at_base || !head || own != TRY(trusted_text(project.store))) return at_base;
    const bool is_users = read_from_commit(git, *head, file).value_or(own) == at_base &&
                          read_from_commit(git, checked.tip, file).value_or(own) != own;
    return is_users ? own : at_base;
}

// `devcontainer` gets the image and the variables of its own service.
Result<> add_composition(Configuration& configuration, const Project& project, const Repository& checkout,
                         Devcontainer* devcontainer) {
    auto found = TRY(read_compose_files(project, checkout, configuration.settings, devcontainer));
    if (const auto& settings = configuration.settings;
        !found && !settings.compose_services.empty() && settings.compose.empty())
        configuration.notices.emplace_back("no service runs, since no Compose file is named. Name one with --compose");
    if (!found) return {};
    if (devcontainer != nullptr) take_task_service(*devcontainer, found->content);
    append(configuration.notices, found->notices);
    configuration.from_files.add(setting::compose_digest, {found->digest});
    configuration.composition = std::move(found->content);
    return {};
}

}  // namespace

Repository configuring_checkout(const Project& project, const Repository& checkout) {
    const auto task = task_checked_out(project, checkout);
    if (!task) return checkout;
    auto origin = project.checkout_of(*task);
    return task_checked_out(project, origin) ? checkout : origin;
}

Result<Text> read_project_text(const Project& project, const Repository& checkout, const Path& file) {
    if (project.checked) return read_from_base(project, checkout, *project.checked, file);
    const auto origin = configuring_checkout(project, checkout);
    const auto task = task_checked_out(project, origin);
    if (const auto shelf = Shelf::around(project.host, origin.top); shelf && !exists(origin.top / file)) {
        // The laptop lends an ignored file that the user has named.
        const auto path = shelf->on_laptop(origin.top / file);
        const auto lent = shelf->item(item_for(setting::compose, path)) / path.relative_to("/");
        if (exists(lent)) return read_settings_file(lent);
    }
    if (!task) return read_from(origin.top, file);
    const auto text_in = [&](const std::string& commit) {
        auto text = checkout.git.run({"cat-file", "blob", fmt::format("{}:{}", commit, file)});
        return text ? Text(std::move(*text)) : std::nullopt;
    };
    auto at_start = text_in(task->start.str());
    return at_start == text_in("HEAD") ? read_from(checkout.top, file) : at_start;
}

Result<std::optional<ProjectFile>> read_project_file(const Project& project, const Repository& checkout) {
    auto text = TRY(read_project_text(project, checkout, project_file_name));
    if (!text) return std::nullopt;
    const bool trusted = TRY(trusted_text(project.store)) == text;
    return std::optional(ProjectFile{std::move(*text), trusted});
}

Result<Text> trusted_text(const Store& store, Trusted kind) {
    if (!exists(trust_file(store, kind))) return std::nullopt;
    const auto stored = TRY(read_file(trust_file(store, kind)));
    const auto [format, text] = cut(stored, '\n');
    // What cannot be read is not trusted.
    return format == trust_format ? Text(text) : std::nullopt;
}

Result<> set_trusted_text(const Project& project, const Text& text, Trusted kind) {
    if (!text) return remove_tree(trust_file(project.store, kind));
    TRY(project.store.make(project.repository.common_directory));
    return replace_file(trust_file(project.store, kind), fmt::format("{}\n{}", trust_format, *text),
                        Durability::on_disk);
}

Result<> prepare_data_folder(const Project& project, const Repository& checkout) {
    // Checked before the data folder is made, which must not happen inside the project.
    TRY(check_project_place(project.host, checkout.top));
    return project.host.make_data_folder();
}

Result<Configuration> configure(const Project& project, const Repository& checkout, const Options& typed) {
    TRY(prepare_data_folder(project, checkout));
    const auto steady = hold_steady(checkout);
    const auto implied = is_clone(project.host, checkout) ? Options().add(setting::untrusted, {"true"}) : Options();
    auto configuration = TRY(Configuration::load(project.host, checkout.top, TRY(read_project_file(project, checkout)),
                                                 implied.followed_by(typed)));
    auto devcontainer = read_chosen_devcontainer(project, checkout, configuration);
    auto* const described = devcontainer && *devcontainer ? &(*devcontainer)->content : nullptr;
    if (!devcontainer) {
        configuration.obstacle = Error{devcontainer.error().message + ". Mend it, or give `--devcontainer none`"};
    } else if (const auto added = add_composition(configuration, project, checkout, described); !added) {
        const bool is_its = described != nullptr && !described->compose_files.empty();
        configuration.obstacle = Error{
            fmt::format("{}. `--{} none` does without", added.error().message, is_its ? "devcontainer" : "compose")};
    } else if (auto& found = *devcontainer) {
        // A verdict lapses when the devcontainer changes.
        configuration.from_files.add(setting::devcontainer_digest, {digest_of_devcontainer(*found, checkout.top)});
        configuration.add_devcontainer(std::move(found->content));
    }
    return configuration;
}

}  // namespace berm
