#include "settings/configuration.hpp"

#include <unistd.h>

#include <limits>

#include "base/files.hpp"
#include "base/home_path.hpp"
#include "base/image_name.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

using Untrusted = SettingSpec::Untrusted;

class Loader {
public:
    Loader(const Host& host, const Path& project, const Options& typed) : host_(host), project_(project) {
        loaded_.loan = typed.last(setting::loan).value_or("");
        loaded_.shelf = Shelf::around(host, loaded_.loan.empty() ? project : loaded_.loan);
    }

    Result<> add_users_file() {
        const auto path = host_.settings / "config.toml";
        const auto text = TRY(read_settings_file(path));
        if (!text) return {};
        for (auto& given : TRY(parse_settings(*text, host_.abbreviated(path), Author::user)))
            TRY(add(std::move(given), false));
        users_ = loaded_.values;
        return {};
    }

    Result<> add_laptops_file() {
        using Laptops = SettingSpec::Laptops;
        Strings limits;
        for (auto& given : TRY(loaded_.shelf.value().settings())) {
            if (given.spec->laptops == Laptops::stays) {
                if (!contains(loaded_.left_to_rig, given.spec->key)) loaded_.left_to_rig.emplace_back(given.spec->key);
                if (given.spec->untrusted == Untrusted::may_lower) limits.emplace_back(given.spec->key);
                continue;
            }
            if (given.spec->laptops == Laptops::is_least) given.spec = &setting::min_isolation;
            // "auto" asks for no tier.
            if (!given.is(setting::min_isolation) || given.value != "auto") TRY(add_lent(std::move(given), false));
        }
        if (!limits.empty())
            loaded_.notices.push_back(
                fmt::format("the rig's own limits hold, and not the laptop's {}. An option sets one", some_of(limits)));
        users_ = loaded_.values;
        return {};
    }

    Result<> add_project_file(const ProjectFile& file) {
        std::ptrdiff_t patterns = 0;
        for (auto& given : TRY(parse_settings(file.text, project_file_name, file.author))) {
            if (given.spec->untrusted == Untrusted::never) {
                return fail("{}: {} {}, so a project cannot set it. Move it to {}", given.source, given.spec->key,
                            given.spec->opens, host_.abbreviated(host_.settings / "config.toml"));
            }
            given.trusted = file.trusted;
            if (!file.trusted && TRY(loosens(given))) {
                if (!repeats_user(given)) loaded_.left_out.push_back(std::move(given));
            } else if (given.spec->untrusted == Untrusted::may_add) {
                // The last pattern decides, so one with "!" must not follow the user's.
                loaded_.values.insert(loaded_.values.begin() + patterns++, std::move(given));
            } else {
                TRY(loaded_.shelf ? add_lent(std::move(given), true) : add(std::move(given), true));
            }
        }
        return {};
    }

    Result<Configuration> finish(const Options& typed) {
        for (const auto& given : loaded_.values) loaded_.from_files.add(*given.spec, {given.value});
        TRY(Settings::checked(typed));
        loaded_.settings = Settings(loaded_.from_files.followed_by(typed));
        for (const auto* spec : all_settings()) {
            for (const auto& value : typed.all(*spec)) loaded_.values.push_back({spec, value, "the command line"});
        }
        // In a file, the model's URL may stand alone: it says where the server is for when a model is named.
        if (typed.has(setting::model_url) && !loaded_.settings.local_model)
            loaded_.obstacle =
                Error{"--model-url needs --local-model, which names the one model that the task may use"};
        name_likely_typos();
        Strings left_out;
        for (const auto& given : loaded_.left_out) left_out.push_back(given.str().substr(0, 120));
        if (!left_out.empty()) {
            loaded_.notices.push_back(
                fmt::format("{} is not trusted, so this was left out: {}. `berm trust` reviews it", project_file_name,
                            some_of(left_out)));
        }
        return std::move(loaded_);
    }

    [[nodiscard]] bool is_for_laptop() const { return loaded_.shelf.has_value(); }

private:
    // Build output comes and goes, and the user's own file is for every project.
    static bool is_optional(const SettingValue& given, bool of_project, bool is_relative) {
        return given.is(setting::carry) ||
               (!of_project && is_relative && (given.is(setting::copy) || given.is(setting::env_files)));
    }

    // A path in the laptop's file or in its project's is the laptop's, which has checked it.
    Result<> add_lent(SettingValue given, bool of_project) {
        const auto& shelf = loaded_.shelf.value();
        const auto top = shelf.on_laptop(project_);
        if (given.spec->takes == Takes::image)
            given.value = shelf.value_for(*given.spec, anchored_image(given.value, top));
        if (given.spec->takes == Takes::glob && top.contains(given.value) && top != project_)
            given.value = shelf.on_rig(given.value).str() + (given.value.ends_with('/') ? "/" : "");
        if (given.spec->takes == Takes::path) {
            const auto named = expand_home(given.value, shelf.home());
            given.value = shelf.value_for(*given.spec, (named.is_absolute() ? named : top / named).normal().str());
            if (!exists(given.value) && is_optional(given, of_project, !named.is_absolute())) return {};
        }
        loaded_.values.push_back(std::move(given));
        return {};
    }

    Result<> add(SettingValue given, bool of_project) {
        if (given.spec->takes == Takes::path) {
            const auto named = expand_home(given.value, host_.home);
            const bool is_relative = !named.is_absolute();
            const auto path = (is_relative ? project_ / named : named).normal();
            if (!exists(path) && is_optional(given, of_project, is_relative)) {
                loaded_.absent.push_back({given.spec, path.str(), given.source});
                return {};
            }
            const auto real = real_path(path);
            if (!real) return fail("{}: {} does not exist. Make it, or remove the setting", given.source, path);
            // Trust is in the file's text. A link of the repository's can change without it.
            const bool is_beside = given.is(setting::with) && !project_.contains(path);
            if ((is_relative || (of_project && project_.contains(path))) && !project_.contains(*real) && !is_beside) {
                return fail("{}: {} leads out of the project, to {}. If you mean that, give that path", given.source,
                            given.value, *real);
            }
            given.value = path.str();
        }
        loaded_.values.push_back(std::move(given));
        return {};
    }

    // The user's own file is for every project, so its paths may well be absent from this one.
    void name_likely_typos() {
        Strings absent;
        for (const auto& given : loaded_.values) {
            const auto& line = given.value;
            if (!given.is(setting::hide) || repeats_user(given) || !contains(Path(line).str(), '/') ||
                line.find_first_of("*?[!\\") != std::string::npos)
                continue;
            if (!exists(project_ / line) && !(project_.contains(line) && exists(line))) absent.push_back(line);
        }
        if (!absent.empty())
            loaded_.notices.push_back("`hide` names what the checkout does not have, from its top: " + some_of(absent));
    }

    [[nodiscard]] bool repeats_user(const SettingValue& given) const {
        return std::ranges::any_of(
            users_, [&](const SettingValue& own) { return own.spec == given.spec && own.value == given.value; });
    }

    [[nodiscard]] const SettingValue* users_last(const SettingSpec& spec) const {
        return last_where(users_, [&](const SettingValue& given) { return given.is(spec); });
    }

    // The place in the setting's order that the user has, by their own file or by default.
    Result<std::uint64_t> users_rank(const SettingSpec& spec) const {
        if (const auto* own = users_last(spec)) return spec.check(own->value);
        if (*spec.standard != '\0') return spec.check(spec.standard);
        if (&spec == &setting::memory) return usual_memory().count;
        if (&spec == &setting::disk) return TRY(usual_disk(host_.data)).count;
        return std::numeric_limits<std::uint64_t>::max();
    }

    Result<bool> loosens(const SettingValue& given) const {
        const auto& spec = *given.spec;
        if (spec.untrusted == Untrusted::may_lower) return TRY(spec.check(given.value)) > TRY(users_rank(spec));
        if (spec.untrusted == Untrusted::may_raise) return TRY(spec.check(given.value)) < TRY(users_rank(spec));
        if (spec.untrusted == Untrusted::may_fill) return users_last(spec) != nullptr;
        if (spec.untrusted == Untrusted::may_list)
            return TRY(users_rank(setting::unlisted_commands)) != static_cast<std::uint64_t>(Answer::allow);
        return spec.untrusted != Untrusted::may_add;
    }

    const Host& host_;
    const Path& project_;
    std::vector<SettingValue> users_;
    Configuration loaded_;
};

}  // namespace

Bytes usual_memory() {
    return {static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2)};
}

Result<Bytes> usual_disk(const Path& data) {
    constexpr Bytes least_free_space = mebibytes(16);
    const Bytes free{TRY(free_space(data))};
    if (free >= least_free_space) return Bytes{free.count / 2};
    return fail(
        "the disk that holds {} is full ({} free). Free some space (`berm gc` may help), or set BERM_DATA_DIR to "
        "another disk",
        data, free);
}

void Configuration::add_devcontainer(Devcontainer found) {
    const auto file = found.file.str();
    const bool has_own_image = settings.image.has_value();
    if (has_own_image) found.build.reset();
    if (has_own_image) found.image.clear();
    if (!found.is_trusted) {
        for (const auto& port : found.ports) left_out.push_back({&setting::publish, port, file, false});
        if (!found.ports.empty()) found.needs_trust.emplace_back("forwardPorts");
        found.ports.clear();
    }

    std::vector<SettingValue> own;
    const auto show = [&](const SettingSpec& spec, const Strings& shown) {
        for (const auto& value : shown) own.push_back({&spec, value, file, found.is_trusted});
    };
    if (names_image(found)) show(setting::image, {found.build ? found.build->dockerfile.str() : found.image});
    const auto setup = setup_of(found);
    if (!setup.empty() && settings.setup) found.unsupported.emplace_back("its create commands beside `setup`");
    if (!setup.empty() && !settings.setup) {
        found.setup = setup;
        show(setting::setup, {setup});
        settings = Settings(settings.written.add(setting::setup, {setup}));
    }
    show(setting::env, found.environment);
    show(setting::publish, found.ports);
    values.insert(values.begin(), own.begin(), own.end());
    append(notices, notices_on(found, settings.local_model || !settings.host_ports.empty()));
    devcontainer = std::move(found);
}

Result<Configuration> Configuration::load(const Host& host, const Path& project, const std::optional<ProjectFile>& file,
                                          const Options& typed) {
    Loader loader(host, project, typed);
    TRY(loader.add_users_file());
    if (loader.is_for_laptop()) TRY(loader.add_laptops_file());
    if (file) TRY(loader.add_project_file(*file));
    return loader.finish(typed);
}

}  // namespace berm
