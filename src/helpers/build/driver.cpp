#include "helpers/build/driver.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <map>

#include "base/digest.hpp"
#include "base/image_name.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/tar.hpp"
#include "base/tree.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/seccomp.hpp"
#include "helpers/build/step.hpp"
#include "protocol/build_job.hpp"

namespace berm::build {
namespace {

using Object = boost::json::object;
using Array = boost::json::array;

constexpr const char* manifest_type = "application/vnd.docker.distribution.manifest.v2+json";

Path in_work(const Path& name) {
    return Path(work_folder) / name;
}

// Writes a blob as Buildah's `dir:` transport names it, and returns its descriptor.
Result<Object> store_blob(const Path& folder, const std::string& bytes, const char* type) {
    const auto hex = TRY(sha256_of(TRY(input_of(bytes))));
    TRY(place_file(folder / hex, bytes));
    return Object{{"mediaType", type}, {"size", bytes.size()}, {"digest", "sha256:" + hex}};
}

// Without an overlay, Buildah copies a whole image for each stage.
bool can_mount_overlay() {
    const auto trial = in_work("trial");
    for (const char* name : {"lower", "upper", "work", "merged"}) best_effort(make_folders(trial / name));
    const auto options = fmt::format("lowerdir={0}/lower,upperdir={0}/upper,workdir={0}/work,userxattr", trial);
    return mount("overlay", (trial / "merged").c_str(), "overlay", 0, options.c_str()) == 0 &&
           umount2((trial / "merged").c_str(), 0) == 0;
}

class Buildah {
public:
    // Buildah gets no settings of the host's, and none of the sandbox's variables that could steer it.
    static Result<Buildah> prepare(const Path& program) {
        Buildah buildah;
        buildah.has_overlay_ = can_mount_overlay();
        buildah.start_ = {{program.str()},
                          {fmt::format("PATH={}:/usr/sbin:/usr/bin:/sbin:/bin", program.parent()),
                           "_CONTAINERS_USERNS_CONFIGURED=done", "_CONTAINERS_ROOTLESS_UID=1",
                           "_CONTAINERS_ROOTLESS_GID=1", "SSL_CERT_FILE=" + environment_variable("SSL_CERT_FILE"),
                           "GIT_SSL_CAINFO=" + environment_variable("SSL_CERT_FILE")},
                          "/"};
        auto& variables = buildah.start_.environment;
        for (const char* name : {"HOME", "TMPDIR", "XDG_RUNTIME_DIR"}) {
            TRY(make_folders(in_work(name), 0700));
            variables.push_back(fmt::format("{}={}", name, in_work(name)));
        }
        const std::map<std::string, std::string> settings{
            {"CONTAINERS_STORAGE_CONF", fmt::format("[storage]\ndriver = '{}'\ngraphroot = '{}'\nrunroot = '{}'\n",
                                                    buildah.driver(), in_work("storage"), in_work("run"))},
            {"CONTAINERS_CONF", fmt::format("[containers]\nlabel = false\n[network]\nnetwork_backend = "
                                            "'netavark'\n[engine]\nhelper_binaries_dir = ['{}']\n",
                                            work_folder)},
            {"CONTAINERS_REGISTRIES_CONF", ""}};
        for (const auto& [name, text] : settings) {
            TRY(write_file(in_work(name), text));
            variables.push_back(fmt::format("{}={}", name, in_work(name)));
        }
        // Buildah insists on this program, though no step gets a network of its own.
        TRY(write_file(in_work("netavark"), "", 0755));
        // berm has fetched each base under the user's own policy.
        TRY(place_file(in_work("HOME/.config/containers/policy.json"),
                       R"({"default": [{"type": "insecureAcceptAnything"}]})"));
        append(buildah.start_.arguments, {"--root=" + in_work("storage").str(), "--runroot=" + in_work("run").str(),
                                          "--storage-driver=" + buildah.driver()});
        // Or Buildah would cover the mounts of the bases with one of its own.
        if (buildah.has_overlay_) buildah.start_.arguments.emplace_back("--storage-opt=overlay.skip_mount_home=true");
        return buildah;
    }

    // Buildah gets the base's configuration with one tiny layer, and the base's files are mounted in that layer's
    // place. So a base of any size costs no copy.
    [[nodiscard]] Result<> add_base(std::size_t number) const {
        const auto mark = fmt::format("berm-base-{}", number);
        const auto folder = in_work(mark);
        const auto layer =
            TRY(store_blob(folder, tar_of({{mark, ""}}), "application/vnd.docker.image.rootfs.diff.tar"));
        const auto original = parse_json(TRY(read_file(build_places::config_of_base(number)))).value_or(Json());
        const Object config{{"os", "linux"},
                            {"architecture", this_architecture()},
                            {"config", object_at(original, "/config")},
                            {"rootfs", Object{{"type", "layers"}, {"diff_ids", Array{layer.at("digest")}}}}};
        const auto stored =
            TRY(store_blob(folder, json_line(config), "application/vnd.docker.container.image.v1+json"));
        TRY(write_file(
            folder / "manifest.json",
            json_line(Object{
                {"schemaVersion", 2}, {"mediaType", manifest_type}, {"config", stored}, {"layers", Array(1, layer)}})));
        TRY(write_file(folder / "version", "Directory Transport Version: 1.1\n"));
        const auto id = TRY(ask({"pull", "--quiet", "dir:" + folder.str()}));
        TRY(ask({"tag", std::string(trim(id)), stand_in_for_base(number)}));

        const auto layers = in_work(has_overlay_ ? "storage/overlay" : "storage/vfs/dir");
        for (const auto& name : names_in(layers)) {
            const auto files = has_overlay_ ? layers / name / "diff" : layers / name;
            if (!exists(files / mark) || names_in(files).size() != 1) continue;
            return check(mount(build_places::files_of_base(number).c_str(), files.c_str(), nullptr, MS_BIND, nullptr),
                         "show a base image to Buildah");
        }
        return fail("this Buildah keeps its layers where berm does not expect them. Try another release of it");
    }

    [[nodiscard]] Result<int> run(const Strings& arguments) const {
        return TRY(Child::spawn(with(arguments), STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO)).wait();
    }

private:
    [[nodiscard]] std::string driver() const { return has_overlay_ ? "overlay" : "vfs"; }

    [[nodiscard]] Invocation with(const Strings& arguments) const {
        auto invocation = start_;
        append(invocation.arguments, arguments);
        return invocation;
    }

    [[nodiscard]] Result<std::string> ask(const Strings& arguments) const {
        auto ran = TRY(TRY(Capture::start(with(arguments), TRY(input_of("")))).finish());
        if (ran.status != 0) return fail("`buildah {}` failed: {}", arguments.front(), last_lines(ran.errors));
        return std::move(ran.output);
    }

    Invocation start_;
    bool has_overlay_ = false;
};

Result<Path> context_of(const Json& job) {
    const Path named = text_at(job, "/context");
    if (named.empty()) {
        TRY(make_folders(in_work("empty")));
        return in_work("empty");
    }
    auto context = real_path(named).value_or("");
    if (!is_folder(context)) return fail("the context {} is no folder here. It may be ignored or hidden", named);
    if (!Path(text_at(job, "/project")).contains(context))
        return fail("the context {} is a link that leads out of the project", named);
    return context;
}

// The sandbox's git directory borrows its history from outside the project, so a copy of it would be broken.
Result<Path> write_ignore_file(const Json& job, const Path& context) {
    const Path own = text_at(job, "/dockerfile") + ".dockerignore";
    const auto lines = contents_of(exists(own) ? own : context / ".dockerignore");
    TRY(write_file(in_work("ignored"), lines.substr(lines.starts_with("\xef\xbb\xbf") ? 3 : 0) + "\n**/.git\n"));
    return in_work("ignored");
}

// Buildah's own OCI output would lose HEALTHCHECK and SHELL.
Result<> turn_into_layout(const Path& folder, const Path& layout) {
    const auto manifest = TRY(store_blob(folder, TRY(read_file(folder / "manifest.json")), manifest_type));
    TRY(move_tree(folder, layout / "blobs/sha256"));
    return write_file(layout / "index.json",
                      json_line(Object{{"schemaVersion", 2}, {"manifests", Array(1, manifest)}}));
}

}  // namespace

Result<int> run_job() {
    const auto job = parse_json(TRY(read_file(build_places::job))).value_or(Json());
    TRY(confine::become_user({}, {geteuid(), getegid()}));
    // gVisor lacks some of these.
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        chroot("/") != 0) {
        return fail(
            "Buildah cannot mount or change its root in this tier. `berm pull --isolation microvm` builds the image in "
            "a virtual machine, and then this tier can run it");
    }
    TRY(confine::ignore_changes_of_ids());
    umask(022);
    TRY(make_folders(work_folder));
    TRY(save_variables_for_steps());
    const auto context = TRY(context_of(job));
    const auto buildah = TRY(Buildah::prepare(text_at(job, "/buildah")));
    for (std::int64_t number = 0; number < number_at(job, "/bases"); ++number) TRY(buildah.add_base(number));

    const Path home = environment_variable("HOME");
    const auto built = home / "built";
    Strings command{"build",
                    "--isolation=oci",
                    fmt::format("--runtime={}", build_places::program),
                    "--network=host",
                    "--pull-never",
                    "--format=docker",
                    "--squash",
                    "--disable-compression",
                    "--identity-label=false",
                    fmt::format("--file={}", build_places::dockerfile),
                    "--ignorefile=" + TRY(write_ignore_file(job, context)).str(),
                    "--tag=dir:" + built.str()};
    for (const auto& argument : array_at(job, "/arguments")) command.push_back("--build-arg=" + text_at(argument, ""));
    command.push_back(context.str());
    if (const int status = TRY(buildah.run(command)); status != 0) return status;
    TRY(check_that_steps_passed());
    TRY(turn_into_layout(built, home / build_places::result));
    return 0;
}

}  // namespace berm::build
