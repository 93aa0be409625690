#include "config/configuration.hpp"

#include "base/files.hpp"
#include "config/planner.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

using Effect = Key::Effect;

class Loader {
public:
    Loader(const Host& host, const Path& project) : host_(host), project_(project) {}

    Result<> add_users_file() {
        const auto path = host_.settings / "config.toml";
        const auto text = TRY(read_settings_file(path));
        if (!text) return {};
        for (auto& setting : TRY(parse_settings(*text, host_.abbreviated(path)))) TRY(add(std::move(setting), false));
        users_ = loaded_.settings;
        return {};
    }

    Result<> add_project_file(const ProjectFile& file) {
        std::ptrdiff_t patterns = 0;
        for (auto& setting : TRY(parse_settings(file.text, project_file_name))) {
            if (setting.key->effect == Effect::users_only) {
                return fail("{}: {} {}, so a project cannot set it. Move it to {}", setting.source, setting.key->name,
                            setting.key->opens, host_.abbreviated(host_.settings / "config.toml"));
            }
            setting.trusted = file.trusted;
            if (!file.trusted && TRY(loosens(setting))) {
                if (!repeats_user(setting)) loaded_.left_out.push_back(std::move(setting));
            } else if (setting.key->effect == Effect::tightens) {
                // The last pattern decides, so one with "!" must not follow the user's.
                loaded_.settings.insert(loaded_.settings.begin() + patterns++, std::move(setting));
            } else {
                TRY(add(std::move(setting), true));
            }
        }
        return {};
    }

    Configuration finish(const Options& typed) {
        for (const auto& setting : loaded_.settings) loaded_.from_files.add(setting.key->option, {setting.value});
        loaded_.options = loaded_.from_files.followed_by(typed);
        append(loaded_.settings, Configuration::of(typed).settings);
        name_likely_typos();
        Strings left_out;
        for (const auto& setting : loaded_.left_out) left_out.push_back(setting.str().substr(0, 120));
        if (!left_out.empty()) {
            loaded_.notices.push_back(
                fmt::format("{} is not trusted, so this was left out: {}. `berm trust` reviews it", project_file_name,
                            some_of(left_out)));
        }
        return std::move(loaded_);
    }

private:
    Result<> add(Setting setting, bool of_project) {
        if (setting.key->shape == Key::Shape::paths) {
            const bool in_home = setting.value.starts_with("~/");
            const bool is_relative = !in_home && !setting.value.starts_with('/');
            const auto path =
                (in_home ? host_.home / setting.value.substr(2) : (is_relative ? project_ : Path()) / setting.value)
                    .normal();
            // Build output comes and goes.
            if (!exists(path) && std::string_view(setting.key->name) == "carry") return {};
            const auto real = real_path(path);
            if (!real) return fail("{}: {} does not exist. Make it, or remove the setting", setting.source, path);
            // Trust is in the file's text. A link of the repository's can change without it.
            if ((is_relative || (of_project && project_.contains(path))) && !project_.contains(*real)) {
                return fail("{}: {} leads out of the project, to {}. If you mean that, give that path", setting.source,
                            setting.value, *real);
            }
            setting.value = path.str();
        }
        loaded_.settings.push_back(std::move(setting));
        return {};
    }

    // The user's own file is for every project, so its paths may well be absent from this one.
    void name_likely_typos() {
        Strings absent;
        for (const auto& setting : loaded_.settings) {
            const auto& line = setting.value;
            if (std::string_view(setting.key->name) != "hide" || repeats_user(setting) ||
                !contains(Path(line).str(), '/') || line.find_first_of("*?[!\\") != std::string::npos)
                continue;
            if (!exists(project_ / line) && !(project_.contains(line) && exists(line))) absent.push_back(line);
        }
        if (!absent.empty())
            loaded_.notices.push_back("`hide` names what the checkout does not have, from its top: " + some_of(absent));
    }

    [[nodiscard]] const Setting* users_last(std::string_view name) const {
        return last_where(users_, [&](const Setting& setting) { return setting.key->name == name; });
    }

    [[nodiscard]] bool repeats_user(const Setting& setting) const {
        return std::ranges::any_of(
            users_, [&](const Setting& own) { return own.key == setting.key && own.value == setting.value; });
    }

    Result<std::uint64_t> rank_before(const Key& key) const {
        if (const auto* own = users_last(key.name)) return key.rank(own->value);
        const std::string_view name = key.name;
        if (name == "commands.unlisted") return key.rank("allow");
        if (!name.starts_with("limits.")) return 0U;
        const auto limits = TRY(plan_limits({}, host_.data));
        if (name == "limits.memory") return limits.memory.count;
        if (name == "limits.disk") return limits.disk.count;
        return name == "limits.pids" ? limits.pids : std::numeric_limits<std::uint64_t>::max();
    }

    Result<bool> loosens(const Setting& setting) const {
        const auto& key = *setting.key;
        if (key.effect == Effect::ranked) return TRY(key.rank(setting.value)) > TRY(rank_before(key));
        if (key.effect == Effect::gate) return users_last(key.name) != nullptr;
        if (key.effect != Effect::listing) return key.effect != Effect::tightens;
        const auto* unlisted = users_last("commands.unlisted");
        return unlisted != nullptr && lower_case(unlisted->value) != "allow";
    }

    const Host& host_;
    const Path& project_;
    std::vector<Setting> users_;
    Configuration loaded_;
};

}  // namespace

Configuration Configuration::of(const Options& typed) {
    Configuration configuration{.options = typed};
    for (const auto& [option, values] : typed.values()) {
        const auto* key = key_of_option(option);
        if (key == nullptr) continue;
        for (const auto& value : values.empty() ? Strings{"true"} : values)
            configuration.settings.push_back({key, value, "the command line"});
    }
    return configuration;
}

void Configuration::add_devcontainer(Devcontainer found) {
    const auto file = found.file.str();
    const bool has_own_image = options.has("image");
    const auto leave_out = [&](const char* key, const std::string& value) {
        left_out.push_back({key_named(key), value, file, false});
    };
    if (has_own_image) found.build.reset();
    if (has_own_image) found.image.clear();
    if (!found.is_trusted) {
        for (const auto& port : found.ports) leave_out("network.publish", port);
        if (!found.ports.empty()) found.needs_trust.emplace_back("forwardPorts");
        found.ports.clear();
    }
    if (found.build && !found.is_trusted) {
        leave_out("image", found.build->dockerfile.str());
        return notices.push_back(
            fmt::format("{} is not used: {} is built only after `berm trust`", file, found.build->dockerfile));
    }
    if (found.image.empty() && !found.build && !has_own_image) append(found.unsupported, found.refused);
    if (found.image.empty() && !found.build && !has_own_image)
        return notices.push_back(fmt::format(
            "{} is not used: it has no `image` or `build`{}", file,
            found.unsupported.empty() ? "" : ", and berm does not support " + join(found.unsupported, ", ")));

    std::vector<Setting> own;
    const auto show = [&](const char* key, const Strings& values) {
        for (const auto& value : values) own.push_back({key_named(key), value, file, found.is_trusted});
    };
    if (!has_own_image) show("image", {found.build ? found.build->dockerfile.str() : found.image});
    if (!found.setup.empty() && options.has("setup"))
        found.unsupported.emplace_back("its create commands beside `setup`");
    if (!found.setup.empty() && !options.has("setup")) {
        show("setup", {found.setup});
        options.add("setup", {found.setup});
    }
    show("env", found.environment);
    show("network.publish", found.ports);
    settings.insert(settings.begin(), own.begin(), own.end());
    append(notices, found.notices(options.has("local-model") || options.has("host-port")));
    devcontainer = std::move(found);
}

Result<Configuration> Configuration::load(const Host& host, const Path& project, const std::optional<ProjectFile>& file,
                                          const Options& typed) {
    Loader loader(host, project);
    TRY(loader.add_users_file());
    if (file) TRY(loader.add_project_file(*file));
    return loader.finish(typed);
}

}  // namespace berm
