#include "task/launch/build.hpp"

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/tree.hpp"
#include "boundary/helper/confinement.hpp"
#include "boundary/helper/inspect.hpp"
#include "images/engine.hpp"
#include "settings/path_presets.hpp"
#include "task/launch/build_context.hpp"
#include "task/launch/headless.hpp"
#include "task/launch/image_network.hpp"

namespace berm {
namespace {

Result<Path> find_buildah() {
    if (const auto found = find_program("buildah", safe_search_path())) return real_path(*found);
    const auto has = [](const char* program) { return find_program(program, "/usr/bin").has_value(); };
    const auto* install = has("pacman") ? "pacman -S" : "apt-get install";
    return fail("a Dockerfile needs Buildah. `sudo {} buildah` installs it", has("dnf") ? "dnf install" : install);
}

// Conda and Homebrew keep Buildah's libraries beside it.
Result<std::vector<Share>> shares_for_buildah(const Path& buildah) {
    std::vector<Share> shares{{.source = TRY(find_own_program("berm-build")),
                               .target = build_places::program,
                               .required = true,
                               .is_program = true}};
    const auto holds_it = [&](const Path& folder) { return folder.contains(buildah); };
    if (std::ranges::any_of(confine::system_libraries(), holds_it)) return shares;
    shares.push_back({.source = buildah, .target = buildah, .personal = true, .required = true, .is_program = true});
    if (const auto libraries = buildah.parent().parent() / "lib"; is_real_folder(libraries))
        shares.push_back({.source = libraries, .target = libraries, .personal = true, .required = true});
    return shares;
}

class Build {
public:
    Build(const Project& project, const Repository& repository, const Configuration& configuration,
          const images::ImageWish& wish, const ImageBuild& build)
        : project_(project), repository_(repository), configuration_(configuration), wish_(wish), build_(build) {}

    Result<Image> provide(const Tier& tier) {
        auto reading = inspect_dockerfile({build_.text, build_.arguments, build_.target});
        if (!reading) return fail("cannot build {}: {}", build_.dockerfile, reading.error().message);
        reading_ = std::move(*reading);
        // What a build downloads may depend on the project's own mirrors, so its image serves no other project.
        Strings key{repository_.common_directory.str(), wish_.is_untrusted ? "untrusted" : "trusted", reading_.text,
                    digest_of(build_.arguments)};
        for (const auto& name : reading_.bases) key.push_back(TRY(add_base(name)).str());
        if (!reading_.sources.empty()) key.push_back(TRY(pin_context()));
        return store_.ensure_built(wish_, key, [&](const Path& layout) { return run(tier, layout); });
    }

private:
    // Returns the folder of its files, which is named by their digest.
    Result<Path> add_base(const std::string& name) {
        auto wish = wish_;
        wish.build.reset();
        wish.source = name;
        wish.is_only_a_name = true;
        auto found = store_.ensure(wish);
        // A base that the user made is in their engine alone, so no registry has a newer one.
        if (!found && wish.afresh && !wish.is_untrusted && images::find_held(name, images::engines_in_use())) {
            wish.afresh = false;
            found = store_.ensure(wish);
        }
        const auto base = TRY(std::move(found));
        const auto config = TRY(images::whole_config_of(base));
        // The base's ONBUILD steps may copy anything.
        if (trim(after(config, R"("OnBuild":)")).starts_with("[\"")) reading_.sources.emplace_back();
        const auto number = inputs_.shares.size();
        inputs_.files.push_back({build_places::config_of_base(number), config});
        inputs_.shares.push_back({.source = base.layers.back(),
                                  .target = build_places::files_of_base(number),
                                  .personal = true,
                                  .required = true});
        return base.layers.back();
    }

    // The build gets the very commit that the returned digest describes, whatever the user edits meanwhile.
    Result<std::string> pin_context() {
        if (!repository_.top.contains(build_.context))
            return fail("cannot build {}: its context {} is outside the project", build_.dockerfile, build_.context);
        const auto context = build_.context.relative_to(repository_.top);
        Strings patterns{(context / ".dockerignore").str(), build_.dockerfile.str() + ".dockerignore"};
        for (const auto& source : reading_.sources) patterns.push_back((context / source).str());
        const auto hidden = hidden_by(configuration_.settings, repository_.top);
        TRY(project_.store.make(repository_.common_directory));
        // The checkout may have the files of the branch that is being checked.
        commit_ = project_.checked ? project_.checked->base
                                   : TRY(present_state(project_.store.layers(), repository_, hidden)).tip;
        return digest_of({digest_of(patterns), TRY(digest_of_sources(repository_, *commit_, patterns, hidden))});
    }

    Result<> add_job() {
        const auto buildah = TRY(find_buildah());
        append(inputs_.shares, TRY(shares_for_buildah(buildah)));
        const boost::json::object job{{"buildah", to_json(buildah.str())},
                                      {"project", to_json(repository_.top.str())},
                                      {"context", to_json(commit_ ? build_.context.str() : "")},
                                      {"dockerfile", to_json((repository_.top / build_.dockerfile).str())},
                                      {"arguments", to_json(build_.arguments)},
                                      {"bases", reading_.bases.size()}};
        append(inputs_.files, {{build_places::job, json_line(job)}, {build_places::dockerfile, reading_.text}});
        return {};
    }

    Result<> run(const Tier& tier, const Path& layout) {
        if (const auto& runtime = configuration_.settings.runtime; runtime && &tier.for_packages() != &tier)
            return fail(
                "the {} tier builds in a native sandbox, which is less than --runtime {} asks for. Build it "
                "yourself and name it with --image, or give `--isolation vm`",
                tier.name(), *runtime);
        TRY(add_job());
        say(fmt::format("building {}; the image is kept for next time", build_.dockerfile));
        TRY(project_.store.make(repository_.common_directory));
        const auto scratch = TRY(ScratchFolder::make_in(project_.store.scratch()));
        Task task{TRY(TaskFolder::open(scratch.path())), {TRY(TaskName::parse("build")), ObjectId::none()}};
        task.record.isolation = tier.name();
        const auto trusted = wish_.is_untrusted ? "" : reading_.text + join(build_.arguments, "\n");
        const Start start{.purpose = Purpose::build,
                          .workspace = {.from = commit_, .carries_dependencies = false, .carries_files = false},
                          .options = downloads_for_images(configuration_.settings, trusted),
                          .scratch = scratch.path(),
                          .build = inputs_,
                          .withholds_login = [&](const RegistryLogin& /*login*/) { return wish_.is_untrusted; }};
        std::string step;
        const auto ran = TRY(run_without_export({project_, repository_, task, configuration_}, start,
                                                fmt::format("exec {} build", build_places::program),
                                                [&, show = progress_lines()](const std::string& line) {
                                                    if (mentions(line.substr(0, 16), "STEP ")) step = line;
                                                    if (show) show(line);
                                                }));
        if (ran.status != 0) {
            say_last_lines(ran.output + join(ran.summary, "\n"));
            if (mentions(join(ran.summary, "\n"), "not an allowed host"))
                say("`--allow-read HOST`, or `allow_read` under [network] in berm.toml, lets a build download from a "
                    "host");
            const auto* how = ran.status == exit_status::timed_out ? "ran out of time (--verify-timeout)" : "failed";
            return fail("its build {}{}", how,
                        step.empty() ? "" : fmt::format(" at `{}`", after(step, ": ").substr(0, 120)));
        }
        const auto home = scratch.path() / "layer/home";
        if (!is_real_folder(home) || !is_real_folder(home / build_places::result))
            return fail("its build left no image");
        return move_tree(home / build_places::result, layout);
    }

    const Project& project_;
    const Repository& repository_;
    const Configuration& configuration_;
    const images::ImageWish& wish_;
    const ImageBuild& build_;
    images::ImageStore store_{project_.host.data};
    DockerfileReading reading_;
    BuildInputs inputs_;
    std::optional<ObjectId> commit_;  // nothing where the build reads no file of the project
};

}  // namespace

Result<Image> provide_built_image(const Project& project, const Repository& repository,
                                  const Configuration& configuration, const Tier& tier, const images::ImageWish& wish) {
    return Build(project, repository, configuration, wish, wish.build.value()).provide(tier);
}

}  // namespace berm
