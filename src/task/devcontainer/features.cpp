#include "task/devcontainer/features.hpp"

#include <fcntl.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "boundary/helper/inspect.hpp"
#include "images/feature_source.hpp"
#include "planner/image_plan.hpp"
#include "settings/path_presets.hpp"
#include "task/devcontainer/feature_order.hpp"
#include "task/devcontainer/users.hpp"
#include "task/launch/image_network.hpp"

namespace berm::devcontainer {
namespace {

constexpr const char* feature_folder = "berm-feature";
constexpr const char* install_script = "install.sh";
constexpr const char* options_file = "devcontainer-features.env";

Result<std::string> read_part(const Path& files, const Path& name) {
    constexpr Bytes largest = mebibytes(1);
    const auto found = open_in_root(TRY(open_file(files, O_PATH)), name, O_PATH);
    const auto status = found ? status_of(*found, "") : std::nullopt;
    if (!status || !S_ISREG(status->st_mode)) return fail("it has no {}", name);
    if (std::cmp_greater(status->st_size, largest.count)) return fail("its {} is over {}", name, largest);
    return read_file(fmt::format("/proc/self/fd/{}", found->get()));
}

// The top of a sandbox is read-only, so a new folder there must be foreseen: /go, say.
Strings top_folders_wanted_by(const QueuedFeature& feature, const std::string& script) {
    constexpr std::size_t most_folders = 16;
    auto text = join(feature.about.environment, " ");
    for (const auto& [name, value] : feature.options) text += " " + value;
    for (const auto line : split(script, '\n')) {
        if (mentions(line, "mkdir ") && !trim(line).starts_with('#')) text.append(" ").append(line);
    }
    std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
    std::ranges::replace_if(text, [](char letter) { return contains(std::string_view("=:;\t"), letter); }, ' ');
    Strings tops{"/root", "/home", "/opt"};
    for (const auto word : split(text, ' ')) {
        const auto top = cut(word.substr(1), '/').first;
        if (word.starts_with('/') && check_plain_name(top) && tops.size() < most_folders &&
            !contains(tops, "/" + std::string(top)))
            tops.push_back("/" + std::string(top));
    }
    return tops;
}

// As a Dockerfile's ENV would have them.
Result<> add_variables(Image& image, const Strings& entries) {
    constexpr Bytes longest{128UL * 1024};
    std::size_t size = 0;
    const auto value_of = [&](std::string_view name, std::string_view otherwise) -> std::optional<std::string> {
        auto value = size > longest.count ? "" : value_in_image(image, name);
        size += value.size();
        return value.empty() && otherwise.starts_with('-') ? std::string(otherwise.substr(1)) : value;
    };
    for (auto entry : entries) {
        for (auto at = entry.find("$PATH"); at != std::string::npos; at = entry.find("$PATH", at + 2))
            entry.replace(at, 5, "${PATH}");
        image.config.environment.push_back(with_variables(entry, value_of));
    }
    if (size > longest.count) return fail("its variables are over {} in all", longest);
    return {};
}

class Installer {
public:
    Installer(const Workshop& workshop, const Devcontainer& label, bool afresh)
        : workshop_(workshop), file_(*workshop.configuration.devcontainer), label_(label), afresh_(afresh) {}

    Result<Image> add_to(Image image) {
        for (const auto& wish : file_.features) TRY(enqueue(wish));
        auto& label = image.config.devcontainer_metadata;
        Strings entries{label.empty() ? "[]" : label};
        for (const auto& feature : TRY(in_install_order(queue_, file_.feature_order))) {
            if (feature.about.needs_host) {
                image.refused.push_back("the feature " + feature.id);
            } else if (const auto added = add_layer(image, feature); !added) {
                return blame(feature.id, added.error());
            } else {
                entries.push_back(feature.about.metadata);
            }
        }
        label = "[" + join(entries, ",") + "]";
        return image;
    }

private:
    static Failure blame(const std::string& id, const Error& error) {
        return Failure(Error{fmt::format("the feature {}: {}", id, error.message), error.code});
    }

    // Returns its place in the queue, which has each feature once for each set of options.
    Result<std::size_t> enqueue(const FeatureWish& wish) {
        const auto feature = read(wish);
        if (!feature) return blame(wish.id, feature.error());
        const auto same = std::ranges::find_if(queue_, [&](const QueuedFeature& one) {
            return one.files == feature->files && one.options == feature->options &&
                   feature_without_version(one.id) == feature_without_version(wish.id);
        });
        const auto place = static_cast<std::size_t>(same - queue_.begin());
        if (same != queue_.end()) return place;
        if (place == most_features) return fail("it has more than {} features, with those they need", most_features);
        queue_.push_back(*feature);
        for (const auto& needed : feature->about.needs_host ? std::vector<FeatureWish>{} : feature->about.depends_on) {
            if (needed.is_local() && !wish.is_local())
                return blame(wish.id, {fmt::format("it is not the project's, yet depends on {}", needed.id)});
            const auto other = TRY(enqueue(needed));
            queue_[place].needs.push_back(other);
        }
        return place;
    }

    Result<QueuedFeature> read(const FeatureWish& wish) {
        const auto logins = file_.is_trusted ? images::Logins::users : images::Logins::none;
        // Several features may depend on the same one.
        const bool is_known = contains(fetched_, wish.id);
        fetched_.push_back(wish.id);
        const auto* pinned =
            last_where(file_.feature_pins, [&](const std::string& one) { return cut(one, ' ').first == wish.id; });
        const std::string pin(pinned != nullptr ? cut(*pinned, ' ').second : "");
        QueuedFeature feature{wish.id,
                              TRY(wish.is_local() ? copy_local(wish.id.substr(2))
                                                  : fetch_feature(store_, wish, pin, logins, afresh_ && !is_known))};
        const auto text = TRY(read_part(feature.files, feature_file_name));
        feature.about = TRY(inspect_feature(text, file_.file, workshop_.repository.top));
        auto options = feature.about.defaults;
        append(options, wish.options);
        for (const auto& entry : options) feature.options[std::string(cut(entry, '=').first)] = cut(entry, '=').second;
        return feature;
    }

    // The folder as a task would see it, so with no ignored or hidden file.
    Result<Path> copy_local(const Path& folder) {
        const auto& project = workshop_.project;
        const auto& repository = workshop_.repository;
        const auto hidden = hidden_by(workshop_.configuration.settings, repository.top);
        TRY(project.store.make(repository.common_directory));
        if (!commit_ && project.checked) commit_ = project.checked->base;
        if (!commit_) commit_ = TRY(present_state(project.store.layers(), repository, hidden)).tip;
        const auto listed =
            TRY(repository.git.run({"ls-tree", "-r", "-z", "--full-tree", commit_->str(), folder.str() + "/"}));
        if (listed.empty()) return fail("the project has no such folder, or git ignores it");
        Strings command{"archive", "--format=tar", fmt::format("{}:{}", *commit_, folder), "--", "."};
        for (const auto line : split(listed, '\0')) {
            if (const Path path = cut(line, '\t').second; hidden.match(path))
                command.push_back(":(exclude,literal)" + path.relative_to(folder).str());
        }
        // git dates the files now, so only this key says that they are the same.
        const Strings key{"local feature", listed, digest_of(hidden.lines())};
        return store_.ensure_unpacked(key, false, images::largest_feature, [&](const Path& archive) -> Result<> {
            return write_file(archive, TRY(repository.git.run(command)));
        });
    }

    Result<> add_layer(Image& image, const QueuedFeature& feature) {
        TRY(add_variables(image, feature.about.environment));
        const auto [container, remote] = users_of(file_, label_, image);
        auto variables = feature.options;
        variables.insert({{"_CONTAINER_USER", container.name},
                          {"_CONTAINER_USER_HOME", container.home.str()},
                          {"_REMOTE_USER", remote.name},
                          {"_REMOTE_USER_HOME", remote.home.str()}});
        std::string options;
        for (const auto& [name, value] : variables) options += fmt::format("{}={}\n", name, shell_words({value}));
        // What a feature downloads may depend on the project's own mirrors, so its layer serves no other project.
        const Strings key{feature.files.str(), options, digest_of(image.config.environment),
                          workshop_.repository.common_directory.str()};
        image =
            TRY(store_.extend(image, key, [&](const Path& layer) { return install(image, feature, options, layer); }));
        return {};
    }

    Result<> install(Image image, const QueuedFeature& feature, const std::string& options, const Path& layer) {
        const auto script = TRY(read_part(feature.files, install_script));
        if (cut(script, '\n').first.ends_with('\r'))
            return fail("its {} has Windows line ends, which no shell runs. Save it with LF", install_script);
        if (workshop_.lacks_runtime())
            return fail("the {} tier would install it in a native sandbox, which is less than --runtime asks for",
                        workshop_.tier.name());
        say(fmt::format("installing the feature {}; that is kept for next time", feature.id));
        const auto stage = layer.parent() / "stage";
        TRY(make_folders(stage));
        TRY(copy_tree(feature.files, stage / feature_folder));
        for (const auto& [name, text, mode] :
             {PlannedFile{install_script, script, 0755}, PlannedFile{options_file, options}}) {
            TRY(remove_tree(stage / feature_folder / name));
            TRY(write_file(stage / feature_folder / name, text, mode));
        }
        TRY(add_sudo(image, stage));
        const auto tops = top_folders_wanted_by(feature, script);
        for (const auto& top : tops) TRY(add_folder(image, stage, top));
        image.layers.insert(image.layers.begin(), stage);
        // Published features count on the reference tool, which makes all of their files executable.
        const ImageStep step{image,
                             fmt::format("cd /{0}; chmod -R 755 /{0}; set -a; . ./{1}; set +a; ./{2}", feature_folder,
                                         options_file, install_script),
                             downloads_for_images(workshop_.configuration.settings, "")};
        const auto ran = TRY(run_image_step(workshop_, step, layer));
        if (ran.status != 0) {
            say_last_lines(ran.output + join(ran.summary, "\n"));
            return fail("{}. It can download only from the usual hosts and what --allow-read names",
                        describe_outcome(install_script, ran.status));
        }
        for (const auto& notice : ran.summary) say(fmt::format("in {}: {}", feature.id, notice));
        // A later sandbox could not make one that was left empty.
        image.layers.erase(image.layers.begin());
        for (const auto& top : tops) TRY(add_folder(image, layer, top));
        return remove_tree(layer / feature_folder);
    }

    const Workshop& workshop_;
    const Devcontainer& file_;
    const Devcontainer& label_;
    bool afresh_;
    images::ImageStore store_{workshop_.project.host.data};
    std::vector<QueuedFeature> queue_;
    Strings fetched_;
    std::optional<ObjectId> commit_;
};

}  // namespace

Result<Image> add_features(const Workshop& workshop, Image image, const Devcontainer& label, bool afresh) {
    if (workshop.configuration.devcontainer->features.empty()) return image;
    return Installer(workshop, label, afresh).add_to(std::move(image));
}

}  // namespace berm::devcontainer
