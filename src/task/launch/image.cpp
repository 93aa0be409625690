#include "task/launch/image.hpp"

#include "base/console.hpp"
#include "task/devcontainer/features.hpp"
#include "task/devcontainer/metadata.hpp"
#include "task/devcontainer/users.hpp"
#include "task/launch/build.hpp"
#include "task/launch/headless.hpp"

namespace berm {
namespace {

std::optional<images::ImageWish> wish_of(const Configuration& configuration, const Path& project) {
    images::ImageWish wish;
    if (const auto named = configuration.settings.image) {
        wish.source = anchored_image(*named, project);
    } else if (const auto& devcontainer = configuration.devcontainer; devcontainer && names_image(*devcontainer)) {
        wish.source = devcontainer->image;
        wish.build = devcontainer->build;
        wish.is_only_a_name = true;
        // A Compose file can change its service's image while the devcontainer stays as it was trusted.
        const auto& services = configuration.composition;
        wish.is_untrusted = !devcontainer->is_trusted || (services && services->task && !services->is_trusted);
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

Result<> install(const devcontainer::Workshop& workshop, const Image& image, const Path& files) {
    const auto& settings = workshop.configuration.settings;
    say(fmt::format("adding {} to the image; that is kept for next time", some_of(settings.packages)));
    const auto network = downloads_only(settings, {"@apt", "dl-cdn.alpinelinux.org"});
    const auto ran = TRY(run_image_step(workshop, {image, install_command(settings.packages), network, true}, files));
    if (ran.status == 0) return {};
    say_last_lines(ran.output + join(ran.summary, "\n"));
    return fail(
        "the packages could not be added (status {}). Check their names. Another mirror than the distribution's own "
        "needs --allow-read",
        ran.status);
}

Result<Image> add_packages(const devcontainer::Workshop& workshop, const Image& image) {
    auto key = workshop.configuration.settings.packages;
    if (key.empty()) return image;
    // What is installed may depend on the project's own mirrors, so the layer serves no other project.
    key.push_back(workshop.repository.common_directory.str());
    return images::ImageStore(workshop.project.host.data).extend(image, key, [&](const Path& files) {
        return install(workshop, image, files);
    });
}

Result<Image> add_layers(const devcontainer::Workshop& workshop, const Image& image, bool afresh) {
    const auto& file = workshop.configuration.devcontainer;
    if (!file) return add_packages(workshop, image);
    const auto label = devcontainer::label_of(image, workshop.repository.top);
    const auto featured = label ? add_features(workshop, image, *label, afresh) : Failure(label.error());
    if (!featured)
        return Failure(Error{fmt::format("{}. {}", featured.error().message, advice_on(*file)), featured.error().code});
    return fit_to_user(workshop, TRY(add_packages(workshop, *featured)), *label);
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
    if (auto remote = TRY(tier.remote_image(wish, packages))) {
        if (const auto& file = configuration.devcontainer; file && !file->features.empty())
            return fail("features cannot be added to a pod's image. Build them into it. {}", advice_on(*file));
        return remote;
    }
    if (!wish && !packages.empty()) return fail("packages are added to an image. Name one, with --image or `image`");
    if (!wish) return std::nullopt;
    wish->afresh = freshness == Freshness::afresh;
    const auto image = provide_image(project, repository, configuration, tier, *wish);
    if (!image && !configuration.settings.image)
        return fail("{}. The devcontainer names it. {}", image.error().message, advice_on(*configuration.devcontainer));
    if (!image) return Failure(image.error());
    return std::optional(TRY(add_layers({project, repository, configuration, tier}, *image, wish->afresh)));
}

}  // namespace berm
