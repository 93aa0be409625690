#include "helpers/inspect/devcontainer.hpp"

#include "base/image_name.hpp"
#include "base/json.hpp"
#include "helpers/inspect/feature_names.hpp"
#include "settings/devcontainer.hpp"
#include "settings/env_file.hpp"

namespace berm {
namespace {

// These keys are for an editor, or ask for what berm does anyway.
constexpr std::string_view without_effect =
    "$schema name customizations extensions settings portsAttributes otherPortsAttributes shutdownAction waitFor "
    "overrideCommand init userEnvProbe updateRemoteUserUID workspaceFolder hostRequirements";
constexpr std::string_view opening_host = "initializeCommand privileged capAdd workspaceMount";
// The runArgs that would open the host.
constexpr std::string_view opening_arguments =
    "--privileged --cap-add --device --gpus --volume -v --mount --volumes-from --network --net --pid --ipc --uts "
    "--userns --cgroupns --security-opt --env-file --publish -p --add-host --group-add";

// What counts in an image's label, beside the commands. A feature's `containerEnv` goes into the image itself.
constexpr std::string_view keys_of_features = "privileged capAdd securityOpt mounts entrypoint postAttachCommand";
constexpr std::string_view more_keys_of_labels = "containerEnv remoteEnv containerUser remoteUser";
// These features are known to need the host's engine or privilege, so they are not even fetched.
constexpr std::string_view features_of_host = "docker-in-docker docker-outside-of-docker docker-from-docker";
// What GitHub's Codespaces uses for a file that names no image.
constexpr const char* default_image = "mcr.microsoft.com/devcontainers/universal:linux";

constexpr std::size_t most_ports = 64;
constexpr std::size_t most_volumes = 32;

boost::json::object part_of(const Json& whole, std::string_view keys) {
    boost::json::object part;
    for (const auto& [key, value] : object_at(whole, "")) {
        const std::string_view name = key;
        if (contains(split(keys, ' '), name) || contains(lifecycle_keys, name)) part[key] = value;
    }
    return part;
}

bool asks_for_nothing(const Json& value) {
    return value.is_null() || value == Json(false) || value == Json("") ||
           (value.is_array() && value.get_array().empty()) || (value.is_object() && value.get_object().empty());
}

class Reader {
public:
    Reader(const Path& file, const Path& project) : project_(project), found_{.file = file} {}

    Result<Devcontainer> read(const Json& whole) {
        const Path folder = TRY(text_in(to_json(text_at(whole, "/workspaceFolder")))).value_or("");
        found_.workspace_folder =
            folder.is_absolute() && folder.normal() != "/" ? folder.normal() : Path("/workspaces") / project_.name();
        TRY(add(whole));
        if (!found_.compose_files.empty() && found_.compose_service.empty())
            return fail("dockerComposeFile: `service` must say which of its services is the project's");
        if (found_.image.empty() && !found_.build && found_.compose_files.empty() && !found_.features.empty())
            found_.image = default_image;
        return std::move(found_);
    }

    Result<Devcontainer> read_label(const Json& label) {
        TRY(add_entries(label));
        sort_by_stage(found_.commands);
        return std::move(found_);
    }

    Result<Feature> read_feature(const Json& whole) {
        Feature feature{.names = {lower_case(text_at(whole, "/id"))}};
        for (const auto& name : array_at(whole, "/legacyIds")) feature.names.push_back(lower_case(text_at(name, "")));
        for (const auto& [name, option] : object_at(whole, "/options")) {
            const auto* usual = object_at(option, "").if_contains("default");
            feature.defaults.push_back(variable_of_option(name) + "=" +
                                       (usual != nullptr ? text_at(as_text(*usual), "") : ""));
        }
        if (contains(join(feature.defaults, ""), '\0')) return fail("options: give text, in quotes");
        for (const auto& [name, value] : object_at(whole, "/containerEnv")) TRY(add_variable(name, value));
        feature.environment = std::exchange(found_.environment, {});
        TRY(take_features(object_at(whole, "/dependsOn")));
        feature.depends_on = std::exchange(found_.features, {});
        feature.installs_after = TRY(feature_ids_in(array_at(whole, "/installsAfter")));
        const Json entry = part_of(whole, keys_of_features);
        // So that a fault is found while the feature can still be named.
        TRY(add(entry));
        feature.metadata = json_line(entry);
        feature.needs_host = contains(found_.refused, "privileged") || contains(found_.refused, "the Docker socket");
        return feature;
    }

private:
    Result<> add_entries(const Json& label) {
        if (label.is_object()) return add(part_of(label, fmt::format("{} {}", keys_of_features, more_keys_of_labels)));
        if (!label.is_array()) return fail("give a list of objects");
        for (const auto& entry : label.get_array()) TRY(add_entries(entry));
        return {};
    }

    Result<> add(const Json& whole) {
        for (const auto& [key, value] : whole.get_object()) {
            if (key == "runServices" && value.is_array()) found_.run_services.emplace();
            if (key == "overrideCommand" && value == Json(false))
                note(found_.unsupported, "the image's own entry point");
            if (asks_for_nothing(value)) continue;
            if (const auto taken = take(key, value, whole); !taken)
                return fail("{}: {}", std::string_view(key).substr(0, 100), taken.error().message);
        }
        for (const char* key : {"containerEnv", "remoteEnv"}) {
            for (const auto& [name, value] : object_at(whole, fmt::format("/{}", key))) {
                if (const auto set = add_variable(name, value); !set) return fail("{}: {}", key, set.error().message);
            }
        }
        for (const auto& key : lifecycle_keys) {
            const auto* value = whole.get_object().if_contains(key);
            const auto stage = static_cast<LifecycleCommand::Stage>(&key - lifecycle_keys.data());
            if (const auto added = value != nullptr ? add_commands(*value, stage) : Result<>{}; !added)
                return fail("{}: {}", key, added.error().message);
        }
        return {};
    }

    Result<> take(std::string_view key, const Json& value, const Json& whole) {
        if (key == "image") {
            found_.image = TRY(text_in(value)).value_or("");
            if (!found_.image.empty()) TRY(ImageName::parse(found_.image));
        } else if (key == "build" || key == "dockerFile") {
            if (key == "build" && !value.is_object()) return fail("give an object");
            if (!found_.build) TRY(take_build(whole));
        } else if (key == "containerEnv" || key == "remoteEnv" || key == "features") {
            if (!value.is_object()) return fail("give an object");
            if (key == "features") return take_features(value.get_object());
        } else if (key == "overrideFeatureInstallOrder") {
            if (!value.is_array()) return fail("give a list");
            found_.feature_order = TRY(feature_ids_in(value.get_array()));
        } else if (key == "remoteUser" || key == "containerUser") {
            auto& user = key == "remoteUser" ? found_.remote_user : found_.container_user;
            user = trim(TRY(text_in(as_text(value))).value_or(""));
            if (!user.empty() && !check_plain_name(user)) return fail("'{}' is not a user's name", user.substr(0, 100));
        } else if (key == "dockerComposeFile" || key == "service" || key == "runServices") {
            return take_compose(key, value);
        } else if (key == "forwardPorts" || key == "runArgs" || key == "mounts" || key == "securityOpt") {
            if (!value.is_array()) return fail("give a list");
            return take_list(key, value.get_array());
        } else if (contains(split(opening_host, ' '), key)) {
            note(found_.refused, key);
        } else if (!contains(split(without_effect, ' '), key) && !contains(lifecycle_keys, key) && key != "context") {
            note(found_.unsupported, key);
        }
        return {};
    }

    static void note(Strings& list, std::string_view what) {
        constexpr std::size_t most_named = 40;
        if (const auto brief = what.substr(0, 100); list.size() < most_named && !contains(list, brief))
            list.emplace_back(brief);
    }

    // Fills in variables. Gives nothing where the text needs a host variable that has no default.
    Result<std::optional<std::string>> text_in(const Json& value) {
        if (!value.is_string() || contains(value.get_string(), '\0')) return fail("give text, in quotes");
        bool is_whole = true;
        auto text = with_variables(
            text_of(value), [&](std::string_view name, std::string_view argument) -> std::optional<std::string> {
                if (name == "localWorkspaceFolder" || name == "containerWorkspaceFolder") return project_.str();
                if (name == "localWorkspaceFolderBasename" || name == "containerWorkspaceFolderBasename")
                    return project_.name();
                if (name == "devcontainerId") return "berm";
                if (name != "localEnv" && name != "env") return std::nullopt;
                note(found_.refused, fmt::format("${{{}:{}}}", name, cut(argument, ':').first));
                is_whole = is_whole && contains(argument, ':');
                return std::string(cut(argument, ':').second);
            });
        return is_whole ? std::optional(with_project_moved(text)) : std::nullopt;
    }

    // The project is at its own path, and not where other tools put it.
    [[nodiscard]] std::string with_project_moved(std::string_view text) const {
        const auto& usual = found_.workspace_folder.str();
        const auto is_in_name = [](char letter) {
            return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains(std::string_view("-_."), letter);
        };
        std::string moved;
        for (auto at = text.find(usual); !usual.empty() && at != std::string_view::npos; at = text.find(usual)) {
            moved.append(text.substr(0, at));
            text.remove_prefix(at + usual.size());
            const bool stands_alone =
                (moved.empty() || !is_in_name(moved.back())) && (text.empty() || !is_in_name(text.front()));
            moved += stands_alone ? project_.str() : usual;
        }
        return moved.append(text);
    }

    Result<Path> place_of(const std::string& written) {
        const auto named = Path(TRY(text_in(to_json(written))).value_or("/"));
        auto path = (named.is_absolute() ? named : project_ / found_.file.parent() / named).normal();
        if (!project_.contains(path)) return fail("{} lies outside the project", written);
        return path;
    }

    Result<> take_build(const Json& whole) {
        const auto either = [&](const char* newer, const char* older) {
            return text_at(whole, newer).empty() ? text_at(whole, older) : text_at(whole, newer);
        };
        const auto dockerfile = either("/build/dockerfile", "/dockerFile");
        if (dockerfile.empty()) return text_at(whole, "/image").empty() ? fail("it has no `dockerfile`") : Result<>{};
        const auto context = either("/build/context", "/context");
        ImageBuild build{.dockerfile = TRY(place_of(dockerfile)).relative_to(project_)};
        build.context = context.empty() ? project_ / build.dockerfile.parent() : TRY(place_of(context));
        for (const auto& [key, value] : object_at(whole, "/build")) {
            if (key == "target") build.target = TRY(text_in(value)).value_or("");
            if (!contains(split("dockerfile context args target", ' '), key))
                note(found_.unsupported, "build." + std::string(key));
        }
        for (const auto& [name, value] : object_at(whole, "/build/args")) {
            if (!is_variable_name(name))
                return fail("'{}' is not an argument's name", std::string_view(name).substr(0, 100));
            if (const auto text = TRY(text_in(as_text(value))))
                build.arguments.push_back(std::string(name) + "=" + *text);
        }
        found_.build = std::move(build);
        return {};
    }

    Result<> take_compose(std::string_view key, const Json& value) {
        if (key == "service") {
            found_.compose_service = TRY(text_in(value)).value_or("");
            return {};
        }
        for (const auto& item : value.is_array() ? value.get_array() : boost::json::array(1, value)) {
            const auto text = TRY(text_in(item)).value_or("");
            if (key == "dockerComposeFile") {
                found_.compose_files.push_back(TRY(place_of(text_of(item))).relative_to(project_));
            } else {
                (found_.run_services ? *found_.run_services : found_.run_services.emplace()).push_back(text);
            }
        }
        return {};
    }

    [[nodiscard]] Result<Strings> feature_ids_in(const boost::json::array& list) const {
        Strings ids;
        for (const auto& item : list) {
            if (!item.is_string()) return fail("give text, in quotes");
            // An order among features that cannot be installed is of no matter.
            if (auto id = normal_feature_id(trim(text_of(item)), found_.file.parent()).value_or(std::nullopt))
                ids.push_back(std::move(*id));
        }
        return ids;
    }

    Result<> take_features(const boost::json::object& features) {
        if (features.size() > most_features) return fail("berm takes at most {} features", most_features);
        for (const auto& [key, given] : features) {
            if (given == Json(false)) continue;
            const auto written = trim(key);
            const auto id = TRY(normal_feature_id(written, found_.file.parent()));
            const auto name = id ? Path(feature_without_version(*id)).name() : std::string(written);
            if (!id || contains(split(features_of_host, ' '), name)) {
                note(id ? found_.refused : found_.unsupported, "the feature " + name);
                continue;
            }
            const auto options = options_in(given);
            if (!options) return fail("{}: {}", written.substr(0, 100), options.error().message);
            const auto implied = option_implied_by(written);
            auto same = std::ranges::find(found_.features, *id, &FeatureWish::id);
            if (same == found_.features.end()) same = found_.features.insert(same, FeatureWish{*id});
            append(same->options, implied.empty() ? *options : Strings{implied});
        }
        return {};
    }

    Result<Strings> options_in(const Json& given) {
        if (given.is_string() || given.is_number()) return options_in(boost::json::object{{"version", given}});
        if (given.is_array()) return fail("give its options as an object");
        Strings options;
        for (const auto& [name, value] : object_at(given, "")) {
            if (value.is_null()) continue;
            Strings items;
            for (const auto& item : value.is_array() ? value.get_array() : boost::json::array(1, value)) {
                if (auto text = TRY(text_in(as_text(item)))) items.push_back(std::move(*text));
            }
            if (!items.empty()) options.push_back(variable_of_option(name) + "=" + join(items, ","));
        }
        return options;
    }

    static Json as_text(const Json& value) {
        // JSON's own writer would make 1.2E0 of the version 1.2.
        if (value.is_double()) return to_json(fmt::format("{}", value.get_double()));
        return value.is_number() || value.is_bool() ? to_json(trim(json_line(value))) : value;
    }

    Result<> take_list(std::string_view key, const boost::json::array& list) {
        if (key == "runArgs") return take_arguments(list);
        for (const auto& item : list) {
            const auto text = item.is_string() ? text_of(item) : std::string(trim(json_line(item)));
            if (key == "mounts") {
                TRY(take_mount(item, text));
            } else if (key == "securityOpt") {
                if (!text.starts_with("no-new-privileges")) note(found_.refused, "securityOpt: " + text);
            } else if (const auto [host, port] = cut(text, ':');
                       port.empty() || host == "localhost" || host == "127.0.0.1") {
                const auto number = port.empty() ? host : port;
                if (!parse_port(number)) note(found_.unsupported, "forwardPorts: " + text);
                if (parse_port(number) && !contains(found_.ports, number) && found_.ports.size() < most_ports)
                    found_.ports.emplace_back(number);
            } else {
                note(found_.unsupported, "forwardPorts: " + text);
            }
        }
        return {};
    }

    Result<> take_mount(const Json& mount, const std::string& text) {
        auto type = mount.is_string() ? "volume" : text_at(mount, "/type");
        auto target = text_at(mount, "/target");
        for (const auto field : mount.is_string() ? split(text, ',') : std::vector<std::string_view>{}) {
            const auto [name, value] = cut(trim(field), '=');
            if (name == "type") type = value;
            if (name == "target" || name == "dst" || name == "destination") target = value;
        }
        const bool is_socket = mentions(text, "docker.sock");
        if (is_socket || (type != "volume" && type != "tmpfs")) {
            note(found_.refused, is_socket ? "the Docker socket" : "mounts: " + text);
        } else if (const Path place = TRY(text_in(to_json(target))).value_or(""); place.is_absolute()) {
            if (found_.volumes.size() < most_volumes) found_.volumes.push_back(place.normal());
        }
        return {};
    }

    Result<> take_arguments(const boost::json::array& list) {
        Strings options;
        for (const auto& item : list) {
            if (!item.is_string()) return fail("give text, in quotes");
            const auto word = text_of(item);
            if (word.starts_with('-') || options.empty()) {
                options.push_back(word);
            } else {
                options.back() += "=" + word;
            }
        }
        for (const auto& option : options) {
            const auto [name, value] = cut(option, '=');
            if ((name == "-e" || name == "--env") && contains(value, '=')) {
                TRY(add_variable(cut(value, '=').first, to_json(cut(value, '=').second)));
                continue;
            }
            const bool holds_already = name == "--cap-drop" || name == "--init" || name == "--rm" ||
                                       value.starts_with("no-new-privileges") ||
                                       (name.starts_with("--net") && value == "none") ||
                                       (name == "--add-host" && value.starts_with("host.docker.internal:"));
            if (!holds_already)
                note(contains(split(opening_arguments, ' '), name) ? found_.refused : found_.unsupported,
                     "runArgs: " + option);
        }
        return {};
    }

    Result<> add_variable(std::string_view name, const Json& value) {
        if (value.is_null()) {
            std::erase_if(found_.environment, [&](const std::string& entry) { return cut(entry, '=').first == name; });
        } else if (!may_be_described(name)) {
            note(found_.unsupported, fmt::format("the variable {}", name));
        } else if (const auto text = TRY(text_in(as_text(value)))) {
            found_.environment.push_back(fmt::format("{}={}", name, *text));
        } else {
            note(found_.refused, fmt::format("with it the variable {}", name));
        }
        return {};
    }

    // The commands of an object may run side by side, so running them in turn is right too.
    Result<> add_commands(const Json& value, LifecycleCommand::Stage stage) {
        if (asks_for_nothing(value)) return {};
        if (value.is_object()) {
            for (const auto& one : value.get_object()) TRY(add_commands(one.value(), stage));
            return {};
        }
        Strings words;
        for (const auto& word : value.is_array() ? value.get_array() : boost::json::array(1, value)) {
            const auto text = TRY(text_in(word));
            if (!text) note(found_.refused, "with it the command " + text_of(word));
            if (!text) return {};
            const auto quoted = value.is_array() ? shell_words({*text}) : *text;
            // In a list, the word is in single quotes by now.
            words.push_back(with_variables(
                quoted, [&](std::string_view name, std::string_view argument) -> std::optional<std::string> {
                    const auto [variable, otherwise] = cut(argument, ':');
                    if (name != "containerEnv") return std::nullopt;
                    const auto shells = fmt::format("${{{}-{}}}", variable, otherwise);
                    return value.is_array() ? "'\"" + shells + "\"'" : shells;
                }));
        }
        auto command = join(words, " ");
        if (!trim(command).empty()) found_.commands.push_back({stage, std::move(command)});
        return {};
    }

    const Path& project_;
    Devcontainer found_;
};

Result<Json> object_in(std::string_view text, const Path& file) {
    auto whole = parse_edited_json(text);
    if (!whole)
        return fail("{}:{}: it is not JSON, even with comments and trailing commas", file, line_of_json_error(text));
    if (!whole->is_object()) return fail("{}: it must be one object, in braces", file);
    return std::move(*whole);
}

// Only the digests count, so a lock cannot name another registry.
Result<Strings> pins_in(std::string_view text, const Path& devcontainer) {
    const auto lock = TRY(object_in(text, lock_of(devcontainer)));
    Strings pins;
    for (const auto& [written, entry] : object_at(lock, "/features")) {
        const auto id = normal_feature_id(written, devcontainer.parent()).value_or(std::nullopt);
        const auto digest = text_at(entry, "/integrity");
        if (!is_sha256(digest))
            return fail("{}: {} has no SHA-256 as its `integrity`", lock_of(devcontainer),
                        std::string_view(written).substr(0, 100));
        if (id) pins.push_back(*id + " " + digest);
    }
    return pins;
}

}  // namespace

Result<Devcontainer> parse_devcontainer(std::string_view text, const Path& file, const Path& project,
                                        std::string_view lock) {
    const auto whole = TRY(object_in(text, file));
    auto found = Reader(file, project).read(whole);
    if (!found) return fail("{}: {}", file, found.error().message);
    // An empty lock only asks other tools to fill it in.
    if (!found->features.empty() && !trim(lock).empty()) found->feature_pins = TRY(pins_in(lock, file));
    return found;
}

Result<Devcontainer> parse_image_label(std::string_view text, const Path& project) {
    const auto label = parse_edited_json(text);
    if (!label) return fail("it is not JSON");
    return Reader({}, project).read_label(*label);
}

Result<Feature> parse_feature(std::string_view text, const Path& devcontainer, const Path& project) {
    const auto whole = TRY(object_in(text, feature_file_name));
    auto found = Reader(devcontainer, project).read_feature(whole);
    return found ? found : fail("{}: {}", feature_file_name, found.error().message);
}

}  // namespace berm
