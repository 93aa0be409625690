#include "task/store/devcontainer_file.hpp"

#include "base/digest.hpp"
#include "boundary/helper/inspect.hpp"
#include "task/store/project_file.hpp"

namespace berm {
namespace {

constexpr std::size_t most_candidates = 64;
constexpr std::array kinds_of_choice{Trusted::devcontainer, Trusted::chosen_devcontainer};

struct Candidate {
    Path file;
    Result<std::string> text;
};

class Finder {
public:
    Finder(const Project& project, const Repository& checkout) : project_(project), checkout_(checkout) {}

    // The files that exist, the usual one first.
    [[nodiscard]] Result<std::vector<Candidate>> candidates(const std::optional<std::string>& named) const {
        std::vector<Candidate> found;
        if (named == "none") return found;
        for (const Path name : named ? Strings{*named} : TRY(usual_places())) {
            const auto path = (name.is_absolute() ? name : checkout_.top / name).normal();
            if (!checkout_.top.contains(path)) return fail("--devcontainer: {} lies outside the project", name);
            const auto file = path.relative_to(checkout_.top);
            const auto text = read_project_text(project_, checkout_, file);
            if (!text && (named || exists(path))) found.push_back({file, Failure(text.error())});
            if (text && *text) found.push_back({file, **text});
            if (found.size() == most_candidates) break;
        }
        if (named && found.empty()) return fail("--devcontainer: the project has no {}", *named);
        return found;
    }

    // The first whose own text is on record. A Dockerfile's text follows it there.
    [[nodiscard]] Result<const Candidate*> recorded_among(const std::vector<Candidate>& all, Trusted kind) const {
        const auto stored = TRY(trusted_text(project_.store, kind));
        const auto found = std::ranges::find_if(
            all, [&](const Candidate& one) { return stored && one.text && cut(*stored, '\0').first == *one.text; });
        return found == all.end() ? nullptr : &*found;
    }

    [[nodiscard]] Result<DevcontainerFile> take(const Candidate& candidate) const {
        const auto& file = candidate.file;
        const auto text = TRY(candidate.text);
        const auto lock = TRY(read_project_text(project_, checkout_, lock_of(file))).value_or("");
        DevcontainerFile found{TRY(inspect_devcontainer(text, file, checkout_.top, lock)), text};
        if (auto& build = found.content.build) {
            const auto recipe = TRY(read_project_text(project_, checkout_, build->dockerfile));
            if (!recipe) return fail("{} names {}, which does not exist", file, build->dockerfile);
            if (!checkout_.top.contains(TRY(real_path(build->context))))
                return fail("{}: its context, {}, leads out of the project", file, build->context);
            build->text = *recipe;
            found.text += '\0' + *recipe;
        }
        found.content.is_trusted = TRY(trusted_text(project_.store, Trusted::devcontainer)) == found.text;
        return found;
    }

    [[nodiscard]] Result<std::optional<DevcontainerFile>> chosen_among(const std::vector<Candidate>& all) const {
        for (const auto kind : kinds_of_choice) {
            const auto* recorded = TRY(recorded_among(all, kind));
            if (recorded == nullptr) continue;
            auto found = TRY(take(*recorded));
            if (TRY(trusted_text(project_.store, kind)) == found.text) return std::optional(std::move(found));
        }
        return std::nullopt;
    }

private:
    [[nodiscard]] Result<Strings> usual_places() const {
        const Path folder = ".devcontainer";
        Strings places(usual_devcontainers.begin(), usual_devcontainers.end());
        if (!project_.checked) {
            if (!is_real_folder(checkout_.top / folder)) return places;
            for (const auto& name : names_in(checkout_.top / folder))
                places.push_back((folder / name / "devcontainer.json").str());
            return places;
        }
        const auto listed = TRY(checkout_.git.run(
            {"ls-tree", "-d", "-z", "--name-only", "--full-tree", project_.checked->base.str(), folder.str() + "/"}));
        for (const Path name : split(listed, '\0')) places.push_back((name / "devcontainer.json").str());
        return places;
    }

    const Project& project_;
    const Repository& checkout_;
};

bool is_one_of_several(const std::vector<Candidate>& all) {
    return all.size() > 1 && !contains(usual_devcontainers, all.front().file.str());
}

std::string files_among(const std::vector<Candidate>& all) {
    Strings files;
    for (const auto& one : all) files.push_back(one.file.str());
    return some_of(files);
}

std::string notice_on_unchosen(const Store& store, const std::vector<Candidate>& all) {
    if (is_one_of_several(all))
        return fmt::format("the project has devcontainers, and none is used until `berm trust --devcontainer FILE`: {}",
                           files_among(all));
    const bool was_chosen = std::ranges::any_of(
        kinds_of_choice, [&](Trusted kind) { return trusted_text(store, kind).value_or(std::nullopt).has_value(); });
    return fmt::format("{} {}is not used until `berm trust`", all.front().file,
                       was_chosen ? "has changed since you chose it, so it " : "");
}

// A project's berm.toml can say which file is meant, but the choice is the user's.
bool is_named_by_user(const Configuration& configuration) {
    const auto* given =
        last_where(configuration.values, [](const SettingValue& one) { return one.is(setting::devcontainer); });
    return given != nullptr && cut(given->source, ':').first != project_file_name;
}

}  // namespace

Result<std::optional<DevcontainerFile>> read_devcontainer(const Project& project, const Repository& checkout,
                                                          const Settings& settings) {
    const Finder finder(project, checkout);
    const auto all = TRY(finder.candidates(settings.devcontainer));
    if (all.empty()) return std::nullopt;
    for (const auto kind : kinds_of_choice) {
        if (const auto* recorded = TRY(finder.recorded_among(all, kind)))
            return std::optional(TRY(finder.take(*recorded)));
    }
    if (is_one_of_several(all))
        return fail("the project has several devcontainers: {}. Choose one with `berm trust --devcontainer FILE`",
                    files_among(all));
    return std::optional(TRY(finder.take(all.front())));
}

Result<std::optional<DevcontainerFile>> read_chosen_devcontainer(const Project& project, const Repository& checkout,
                                                                 Configuration& configuration) {
    if (is_named_by_user(configuration)) return read_devcontainer(project, checkout, configuration.settings);
    const Finder finder(project, checkout);
    const auto all = finder.candidates(configuration.settings.devcontainer);
    if (!all) configuration.notices.push_back("no devcontainer is used: " + all.error().message);
    if (!all || all->empty()) return std::nullopt;
    auto found = TRY(finder.chosen_among(*all));
    if (found) return found;
    configuration.notices.push_back(notice_on_unchosen(project.store, *all));
    configuration.left_out.push_back({&setting::devcontainer, all->front().file.str(), "the project", false});
    return std::nullopt;
}

Result<> choose_devcontainer(const Project& project, const DevcontainerFile& file) {
    return set_trusted_text(project, file.text, Trusted::chosen_devcontainer);
}

std::string digest_of_devcontainer(const DevcontainerFile& file, const Path& project) {
    Strings parts{file.text};
    append(parts, file.content.feature_pins);
    for (const auto& feature : file.content.features) {
        if (feature.is_local()) parts.push_back(stamp_of_tree((project / feature.id).normal()));
    }
    return digest_of(parts);
}

}  // namespace berm
