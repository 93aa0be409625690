#include "task/launch/image.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "task/launch/build.hpp"
#include "task/launch/headless.hpp"

namespace berm {
namespace {

std::optional<images::ImageWish> wish_of(const Configuration& configuration, const Path& project) {
    images::ImageWish wish;
    if (const auto named = configuration.settings.image) {
        wish.source = anchored_image(*named, project);
    } else if (const auto& devcontainer = configuration.devcontainer) {
        wish.source = devcontainer->image;
        wish.build = devcontainer->build;
        wish.is_only_a_name = true;
        wish.is_untrusted = !devcontainer->is_trusted;
    } else {
        return std::nullopt;
    }
    return wish;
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

Result<> install(const Project& project, const Repository& repository, const Configuration& whole, const Image& image,
                 const Path& files) {
    const auto packages = whole.settings.packages;
    say(fmt::format("adding {} to the image; that is kept for next time", some_of(packages)));
    TRY(project.store.make(repository.common_directory));
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    Task task{TRY(TaskFolder::open(scratch.path())), {TRY(TaskName::parse("packages")), ObjectId::none()}};
    const auto ran =
        TRY(run_without_export({project, repository, task, whole},
                               {.purpose = Purpose::packages,
                                .workspace = {.carries_dependencies = false},
                                .options = downloads_only(whole.settings, {"@apt", "dl-cdn.alpinelinux.org"}),
                                .scratch = scratch.path(),
                                .image = image},
                               install_command(packages), progress_lines()));
    const auto written = scratch.path() / "layer/shares";
    if (ran.status == 0) return is_folder(written) ? move_tree(written, files) : make_folders(files);
    say_last_lines(ran.output + join(ran.summary, "\n"));
    return fail(
        "the packages could not be added (status {}). Check their names. Another mirror than the distribution's own "
        "needs --allow-read",
        ran.status);
}

}  // namespace

Result<Image> provide_image(const Project& project, const Repository& repository, const Configuration& configuration,
                            const Tier& tier, images::ImageWish wish) {
    wish.most = configuration.settings.image_limit;
    if (wish.build) return provide_built_image(project, repository, configuration, tier, wish);
    return images::ImageStore(project.host.data).ensure(wish);
}

Result<std::optional<Image>> ensure_image(const Project& project, const Repository& repository,
                                          const Configuration& configuration, const Tier& tier, Freshness freshness) {
    if (configuration.obstacle) return Failure(*configuration.obstacle);
    auto wish = wish_of(configuration, repository.top);
    const auto packages = configuration.settings.packages;
    if (auto remote = TRY(tier.remote_image(wish, packages))) return remote;
    if (!wish && !packages.empty()) return fail("packages are added to an image. Name one, with --image or `image`");
    if (!wish) return std::nullopt;
    wish->afresh = freshness == Freshness::afresh;
    images::ImageStore store(project.host.data);
    const auto image = provide_image(project, repository, configuration, tier, *wish);
    if (!image && !configuration.settings.image)
        return fail("{}. {} names it; `--devcontainer none` does without", image.error().message,
                    configuration.devcontainer.value_or(Devcontainer{}).file);
    if (!image) return Failure(image.error());
    if (packages.empty()) return std::optional(*image);
    // An install runs beside the project's files, so its layer serves no other project.
    auto key = packages;
    key.push_back(repository.common_directory.str());
    return std::optional(TRY(store.extend(
        *image, key, [&](const Path& files) { return install(project, repository, configuration, *image, files); })));
}

}  // namespace berm
