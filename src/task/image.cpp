#include "task/image.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "config/planner.hpp"
#include "images/image_store.hpp"
#include "rules/image_name.hpp"
#include "rules/isolation.hpp"
#include "task/aside.hpp"

namespace berm {
namespace {

constexpr Bytes usual_image_limit = gibibytes(20);

Result<std::optional<images::ImageWish>> wish_of(const Configuration& configuration, const Path& project) {
    images::ImageWish wish{.most = usual_image_limit};
    if (const auto limit = configuration.options.last("image-limit")) {
        const auto parsed = parse_size(*limit);
        if (!parsed) return fail("--image-limit: {}", parsed.error().message);
        wish.most = *parsed;
    }
    if (const auto named = configuration.options.last("image")) {
        wish.source = anchored_image(*named, project);
    } else if (const auto& devcontainer = configuration.devcontainer) {
        wish.source = devcontainer->image;
        wish.build = devcontainer->build;
        wish.is_only_a_name = true;
        wish.is_untrusted = !devcontainer->is_trusted;
    } else {
        return std::nullopt;
    }
    return std::optional(wish);
}

// The names have been checked, so the shell takes each as one word.
std::string install_command(const Strings& packages) {
    return fmt::format(
        "cd /; export DEBIAN_FRONTEND=noninteractive; apt='apt-get -q -o APT::Sandbox::User=root'\n"
        "if command -v apt-get >/dev/null; then $apt update && $apt install -y --no-install-recommends {0} && $apt "
        "clean\n"
        "elif command -v apk >/dev/null; then apk add --no-cache {0}\n"
        "else echo 'the image has neither apt-get nor apk'; exit 1; fi",
        join(packages, " "));
}

// The same image and sandbox, as a user who only seems to be root.
Configuration configuration_to_install(Configuration configuration) {
    auto values = configuration.options.values();
    values.erase("package");
    values.erase("root");
    // Docker would leave files of root's in the layer.
    if (parse_isolation(configuration.options.last("isolation").value_or("")) == Isolation::docker) {
        values["isolation"] = {"native"};
        values.erase("runtime");
    }
    configuration.options = Options(values);
    if (configuration.devcontainer) configuration.devcontainer->environment.clear();
    return configuration;
}

Result<> install(const Project& project, const Repository& repository, const Configuration& whole, const Path& files) {
    const auto packages = whole.options.all("package");
    say(fmt::format("adding {} to the image; that is kept for next time", some_of(packages)));
    TRY(project.store.make(repository.common_directory));
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    Task task{TRY(TaskFolder::open(scratch.path())),
              {TRY(TaskName::parse("packages")), TRY(ObjectId::parse(std::string(40, '0')))}};
    auto options = downloads_only(whole.options, {"@apt", "dl-cdn.alpinelinux.org"});
    const auto keep = [&](const Path& layer, const std::vector<Path>& /*source*/) {
        return is_folder(layer / "shares") ? move_tree(layer / "shares", files) : make_folders(files);
    };
    const auto ran = TRY(run_aside({project, repository, task, configuration_to_install(whole)},
                                   {.purpose = Purpose::setup,
                                    .command = install_command(packages),
                                    .options = std::move(options),
                                    .workspace = {.carries_dependencies = false},
                                    .keep = keep,
                                    .on_line = progress_lines(),
                                    .installs_packages = true}));
    if (ran.status == 0) return {};
    say_last_lines(ran.output + join(ran.summary, "\n"));
    return fail(
        "the packages could not be added (status {}). Check their names. Another mirror than the distribution's own "
        "needs --allow-read",
        ran.status);
}

// The cluster pulls it, with its own logins and from its own network.
Result<std::optional<Image>> image_for_pod(const std::optional<images::ImageWish>& wish, const Strings& packages) {
    if (!wish) return fail("a pod cannot have this machine's system. Name an image, with --image or `image`");
    if (!packages.empty()) return fail("`packages` cannot be added to a pod's image. Build them into it");
    if (wish->is_untrusted)
        return fail("a devcontainer's image goes to the cluster only after `berm trust`. Or name one with --image");
    if (wish->build || !ImageName::parse(wish->source) ||
        ImageSource::parse(wish->source).value_or(ImageSource{}).kind != ImageSource::Kind::anywhere)
        return fail(
            "a cluster takes an image only by its name in a registry. Push it there, and give that name with --image");
    return std::optional(Image{wish->source});
}

}  // namespace

Result<std::optional<Image>> image_for(const Project& project, const Repository& repository,
                                       const Configuration& configuration, Freshness freshness) {
    if (configuration.obstacle) return Failure(*configuration.obstacle);
    auto wish = TRY(wish_of(configuration, repository.top));
    const auto packages = configuration.options.all("package");
    if (names_kubernetes(configuration.options)) return image_for_pod(wish, packages);
    if (!wish && !packages.empty()) return fail("packages are added to an image. Name one, with --image or `image`");
    if (!wish) return std::nullopt;
    for (const auto& name : packages) {
        if (const auto good = check_plain_name(name); !good) return fail("--package: {}", good.error().message);
    }
    wish->afresh = freshness == Freshness::afresh;
    images::ImageStore store(project.host.data);
    const auto image = store.ensure(*wish);
    if (!image && !configuration.options.has("image"))
        return fail("{}. {} names it; `--devcontainer none` does without", image.error().message,
                    configuration.devcontainer.value_or(Devcontainer{}).file);
    if (!image) return Failure(image.error());
    if (packages.empty()) return std::optional(*image);
    // An install runs beside the project's files, so its layer serves no other project.
    auto key = packages;
    key.push_back(repository.common_directory.str());
    return std::optional(TRY(store.extend(
        *image, key, [&](const Path& files) { return install(project, repository, configuration, files); })));
}

}  // namespace berm
