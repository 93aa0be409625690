#include "agents/user_files.hpp"

#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "boundary/view/secret_files.hpp"
#include "planner/image_plan.hpp"

namespace berm::agents {
namespace {

constexpr std::size_t most_files = 5000;
constexpr std::size_t most_bytes = std::size_t{32} << 20U;
constexpr std::size_t deepest_folder = 12;
// These folders are not copied, since an agent makes or installs them for itself.
constexpr std::array passed_over{".git", "node_modules", ".venv", "__pycache__", ".system"};
constexpr std::string_view folders_of_keys =
    ".ssh .gnupg .aws .azure .kube .docker .password-store .config/gh .config/gcloud .local/share/keyrings";

bool is_beneath_any(const Path& top, std::string_view folders, const Path& path) {
    return std::ranges::any_of(split(folders, ' '), [&](const Path& folder) { return (top / folder).contains(path); });
}

// Whether a link of the project's lies on the way to a path that exists. The project chooses where such a link leads.
bool has_link_in(const Path& project, const Path& path) {
    Path walked = "/";
    for (const auto name : split(path.str(), '/')) {
        const auto next = (walked / name).normal();
        const auto text = read_link(next);
        if (text && (project.contains(next) || has_link_in(project, text->starts_with('/') ? *text : walked / *text)))
            return true;
        walked = text ? real_path(next).value_or(next) : next;
    }
    return false;
}

// As in `export DB_PASSWORD=hunter2`, which is too short for the filter of any text.
bool sets_password(std::string_view line) {
    const auto [before, behind] = cut(line, '=');
    const auto name = trim(before);
    auto value = trim(behind);
    if (value.starts_with('"') || value.starts_with('\'')) value = cut(value.substr(1), value.front()).first;
    return value.size() >= 6 && value.find_first_of("$`([{|\\") == std::string_view::npos &&
           std::ranges::any_of(split("PASSWORD PASSWD _PASS TOKEN SECRET _KEY", ' '),
                               [&](std::string_view ending) { return name.ends_with(ending); });
}

bool is_unfit_to_name(const Path& real, const std::string& text, FileKind kind) {
    if (kind != FileKind::script && kind != FileKind::data) return false;
    const auto settings = real.name().ends_with(".json") ? parse_edited_json(text) : std::nullopt;
    return holds_secret(text) || std::ranges::any_of(split(text, '\n'), sets_password) ||
           (settings && has_secret(*settings));
}

}  // namespace

bool has_script_ending(const Path& path) {
    return std::ranges::any_of(split(".sh .bash .zsh .py .js .cjs .mjs .ts .rb .pl .php .lua .jq .awk", ' '),
                               [&](std::string_view ending) { return path.str().ends_with(ending); });
}

UserFiles::UserFiles(AgentSetup& setup, const ProjectView& view) : setup_(setup), view_(view) {
    for (const auto& file : setup.plan.home_files) reserve(setup.plan.home / file.path);
    for (const auto& file : setup.plan.system_files) reserve(file.path);
}

Place UserFiles::in_home(const Path& path) const {
    return {setup_.agent.on_host(setup_.host, path), setup_.plan.home / path};
}

Place UserFiles::as_on_host(const Path& path) const {
    return {path, setup_.host.in_box(path.normal())};
}

std::vector<Path> UserFiles::matches_in_home(const Path& pattern) const {
    if (!contains(pattern.str(), '*')) return {pattern};
    std::vector<Path> found;
    for (const auto& folder : matches_in_home(pattern.parent())) {
        for (const auto& name : names_in(in_home(folder).on_host)) {
            if (fits_any({pattern.name()}, name)) found.push_back(folder / name);
        }
    }
    return found;
}

bool UserFiles::is_shown(const Path& path) const {
    const auto& plan = setup_.plan;
    const auto shows = [&](const Share& share) {
        return !share.is_system && share.target.contains(path) &&
               !contains(share.hidden, path.relative_to(share.target));
    };
    if (std::ranges::any_of(plan.shares, shows)) return true;
    if (plan.home.contains(path) || plan.project.contains(path)) return false;
    if (plan.image) return plan.image->is_remote() ? is_beneath_any("/", "usr bin", path) : has_file(*plan.image, path);
    return is_beneath_any("/", "usr bin sbin lib lib64 etc/alternatives nix/store gnu/store", path);
}

bool UserFiles::is_ignored(const Path& path) const {
    const auto holds_it = [&](const Path& root) { return (setup_.plan.project / root).contains(path); };
    return std::ranges::any_of(view_.ignored, holds_it) && std::ranges::none_of(view_.requested, holds_it);
}

bool UserFiles::is_private(const Path& real, FileKind kind) const {
    const auto& plan = setup_.plan;
    const auto holds_it = [&](const Path& folder) { return folder.contains(real) && !folder.contains(plan.project); };
    const auto is_conversation = [&](const Path& path) { return in_home(path).on_host.contains(real); };
    if (is_beneath_any(plan.home, folders_of_keys, real) || is_beneath_any("/", "proc sys dev var/run", real) ||
        std::ranges::any_of(plan.concealed, holds_it) ||
        std::ranges::any_of(setup_.agent.conversation, is_conversation))
        return true;
    const auto name = lower_case(real.name());
    if (kind == FileKind::listed || name.ends_with(".md")) return false;
    // A shell's own files, such as .bashrc, are where people export their keys.
    if (name.starts_with('.') && !has_script_ending(real)) return true;
    const auto stem = cut(std::string_view(name).substr(name.starts_with('.') ? 1 : 0), '.').first;
    const auto singular = stem.substr(0, stem.size() - (stem.ends_with('s') ? 1 : 0));
    if (kind == FileKind::script)
        return contains(split("secret credential cred password token key env", ' '), singular);
    return names_secret(stem) || names_secret(singular) || stem.ends_with("creds") || stem.ends_with("history");
}

Fate UserFiles::judge(const Place& place, Namer namer, FileKind kind) const {
    const auto& project = setup_.plan.project;
    const auto real = real_path(place.on_host);
    if (!real) return Fate::absent;
    for (const auto& path : {place.inside, *real}) {
        if (project.contains(path) && path != project && view_.hidden.match(path.relative_to(project), is_folder(path)))
            return Fate::hidden;
    }
    const auto goal = behind_links(place).inside;
    const auto in_project = project.contains(goal) ? goal.relative_to(project) : Path();
    const bool is_installed = std::ranges::any_of(split(in_project.str(), '/'), [](std::string_view name) {
        return name == "node_modules" || name == ".venv" || name == "venv";
    });
    if (project.contains(goal) ? is_installed || !is_ignored(goal) : is_shown(goal)) return Fate::inside;
    if (const auto known = fates_.find(goal); known != fates_.end()) return known->second;
    if (is_private(*real, kind) || (!is_folder(*real) && (looks_secret(*real) || looks_secret(place.on_host))))
        return Fate::secret;
    if (*real != place.on_host && has_link_in(project, place.on_host)) namer = Namer::project;
    const bool needs_trust =
        project.contains(*real) ? namer == Namer::project && is_ignored(*real) : namer != Namer::user;
    return needs_trust && !view_.is_trusted(*real) ? Fate::untrusted : Fate::wanted;
}

Place UserFiles::behind_links(Place place) const {
    const auto& plan = setup_.plan;
    const auto real = real_path(place.on_host).value_or(place.on_host);
    while (real != place.on_host && !(plan.image && is_shown(place.inside)) &&
           (plan.project.contains(place.inside) ? !is_ignored(place.inside) : is_shown(place.inside))) {
        // --copy shows what a link leads to in the link's own place.
        if (std::ranges::find(plan.shares, place.inside, &Share::target) != plan.shares.end()) break;
        const auto folder = real_path(place.on_host.parent()).value_or("/");
        const Path text = read_link(place.on_host).value_or(real.str());
        place = as_on_host(text.is_absolute() ? text : folder / text);
    }
    return place;
}

Namer UserFiles::author_of(const Place& place, Namer namer) const {
    const auto& project = setup_.plan.project;
    const auto real = real_path(place.on_host).value_or("");
    if (project.contains(real)) return is_ignored(real) ? std::max(namer, Namer::ignored_file) : Namer::project;
    return !real.empty() && has_link_in(project, place.on_host) ? Namer::project : namer;
}

Fate UserFiles::copy(const Place& place, FileKind kind) {
    auto& plan = setup_.plan;
    const auto real = real_path(place.on_host).value_or("");
    const auto status = status_of(real).value_or(FileStatus{});
    if (!S_ISREG(status.st_mode)) return Fate::odd;
    if (++entries_ > most_files || bytes_ + status.st_size > most_bytes) return Fate::too_much;
    const auto text = read_file(real);
    if (!text) return Fate::odd;
    bytes_ += text->size();
    const bool is_binary = contains(*text, '\0');
    if (!is_binary && is_unfit_to_name(real, *text, kind)) return Fate::secret;
    auto clean = is_binary ? *text : without_secrets(*text);
    const auto fate = clean == *text ? Fate::inside : Fate::redacted;
    const mode_t mode = status.st_mode & 0755;
    if (plan.project.contains(place.inside)) {
        setup_.project_files.push_back({place.inside.relative_to(plan.project), std::move(clean), mode});
    } else if (plan.home.contains(place.inside)) {
        plan.home_files.push_back({place.inside.relative_to(plan.home), std::move(clean), mode});
    } else {
        // Elsewhere a sandbox can only be shown the file itself, and not among an image's own.
        const auto is_images = [&](const Share& share) {
            return share.is_system && share.target.contains(place.inside);
        };
        if (fate == Fate::redacted) return Fate::secret;
        if (std::ranges::any_of(plan.shares, is_images)) return Fate::odd;
        plan.shares.push_back({.source = real, .target = place.inside, .personal = true, .is_program = true});
    }
    return fate;
}

Fate UserFiles::bring(const Place& place, Namer namer, FileKind kind) {
    auto fate = judge(place, namer, kind);
    if (fate == Fate::wanted) {
        // The project's settings come through the filter for settings, and no other way.
        const auto is_it = [&](const std::string& name) { return place.inside.str().ends_with("/" + name); };
        if (setup_.plan.project.contains(place.inside) && std::ranges::any_of(setup_.agent.project_settings, is_it))
            return Fate::inside;
        const auto goal = behind_links(place);
        fate = fates_[goal.inside] = copy(goal, kind);
    }
    note(fate, place);
    return fate;
}

// Links are followed, as dotfile managers make them.
void UserFiles::walk(const Place& place, Namer namer, std::vector<Path>& entered, std::vector<Place>& found) {
    if (contains(passed_over, place.on_host.name())) return;
    // Files that are inside already count too, since a project's link can lead to any number of them.
    if (++visited_ > 4 * most_files) return note(Fate::too_much, place);
    if (!is_folder(place.on_host)) {
        const auto fate = bring(place, namer, FileKind::listed);
        if (fate == Fate::inside || fate == Fate::redacted) found.push_back(place);
        return;
    }
    const auto real = real_path(place.on_host).value_or("/");
    const auto leads_back = [&](const Path& folder) { return real.contains(folder); };
    if (leads_back(setup_.host.home) || leads_back(setup_.plan.project) || std::ranges::any_of(entered, leads_back))
        return note(Fate::odd, place);
    if (const auto fate = judge(place, namer); fate != Fate::wanted && fate != Fate::inside) return note(fate, place);
    if (entered.size() >= deepest_folder) return note(Fate::too_much, place);
    entered.push_back(real);
    for (const auto& name : names_in(real)) walk(place / name, namer, entered, found);
    entered.pop_back();
}

std::vector<Place> UserFiles::bring_all(const Place& place, Namer namer) {
    std::vector<Path> entered;
    std::vector<Place> found;
    walk(place, namer, entered, found);
    return found;
}

std::string UserFiles::clean_text_of(const Place& place) {
    auto text = contents_of(place.on_host);
    if (contains(text, '\0')) return text;
    auto clean = without_secrets(text);
    if (clean != text) note(Fate::redacted, place);
    return clean;
}

std::string UserFiles::name_of(const Place& place) const {
    const auto& plan = setup_.plan;
    if (plan.project.contains(place.inside)) return "./" + place.inside.relative_to(plan.project).str();
    return (plan.home.contains(place.inside) ? place.inside.relative_to(plan.home) : place.inside).str();
}

void UserFiles::note(Fate fate, const Place& place) {
    if (fate == Fate::untrusted) return note(fate, setup_.host.abbreviated(real_path(place.on_host).value_or("")));
    fate == Fate::redacted ? note(Fate::secret, "part of " + name_of(place)) : note(fate, name_of(place));
}

void UserFiles::note(Fate fate, const std::string& name) {
    if (fate != Fate::inside && fate != Fate::absent && !contains(left_out_[fate], name))
        left_out_[fate].push_back(name);
}

void UserFiles::report() const {
    for (const auto& [fate, heading] :
         {std::pair{Fate::secret, "left out of the agent's home, as it may hold a secret"},
          {Fate::odd, "left out of the agent's home, as berm cannot copy it"},
          {Fate::too_much, "left out of the agent's home, as past 5,000 files or 32M"},
          {Fate::wanted, "the agent's hooks name these, which only --copy brings"},
          {Fate::hidden, "the agent does not get these, as they are hidden"},
          {Fate::untrusted,
           "the project's files for the agent name these, which only `berm trust` or --copy brings"}}) {
        if (const auto names = left_out_.find(fate); names != left_out_.end())
            setup_.notices.push_back(fmt::format("{}: {}", heading, some_of(names->second)));
    }
}

}  // namespace berm::agents
