#include "tiers/kubernetes/kubernetes.hpp"

#include <sys/file.h>
#include <sys/xattr.h>

#include "base/console.hpp"
#include "base/locked_note.hpp"
#include "tiers/kubernetes/checkpoints.hpp"
#include "tiers/kubernetes/pod_spec.hpp"
#include "tiers/native/folder_tier.hpp"

namespace berm::kubernetes {
namespace {

using Status = Diagnosis::Status;

// As in packaging/kubernetes.yaml.
constexpr std::array needed_rights{"create pods",      "get pods",      "watch pods", "delete pods",
                                   "create pods/exec", "get pods/exec", "list events"};

constexpr const char* pod_in_nodes_namespace =
    R"({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "berm-trial"},
    "spec": {"hostPID": true, "containers": [{"name": "trial", "image": "localhost/berm-trial"}]}})";

Result<Diagnosis> examine_rights(const Cluster& cluster) {
    Strings lacking;
    for (const char* right : needed_rights) {
        const auto [verb, resource] = cut(right, ' ');
        if (!TRY(cluster.may(std::string(verb), resource))) lacking.emplace_back(right);
    }
    if (lacking.empty())
        return Diagnosis{"kubernetes", Status::ok, "you have every right that berm needs in " + cluster.str()};
    return Diagnosis{"kubernetes", Status::failed,
                     fmt::format("in {} you may not: {}. Have the role in share/berm/kubernetes.yaml bound to you",
                                 cluster.str(), join(lacking, ", "))};
}

// The cluster checks the pod, and does not make it.
Result<> try_admission(const Cluster& cluster, const Settings& settings, const Path& data) {
    const Plan plan{.image = Image{"localhost/berm-trial"},
                    .limits = TRY(plan_limits(settings, data, tier().usual_size())),
                    .runtime = settings.runtime.value_or("")};
    const auto asked =
        describe_pod(plan, settings, {.name = "berm-trial", .uid = 10'000, .lifetime = std::chrono::hours(1)});
    return check_admitted(asked, TRY(cluster.create_pod(asked, true)));
}

Diagnoses examine_cluster(const Host& host, const Settings& settings) {
    // The current context may be one that berm has no business with.
    if (settings.isolation != Isolation::kubernetes && !settings.pod_namespace && !settings.guest_image)
        return {{"kubernetes", Status::ok, "not set up; `berm doctor --namespace NAME` checks a cluster"}};
    const auto cluster = Cluster::current(settings.pod_namespace.value_or(""));
    const auto rights = cluster ? examine_rights(*cluster) : Failure(cluster.error());
    if (!rights) return {{"kubernetes", Status::failed, rights.error().message}};
    if (rights->status != Status::ok) return {*rights};
    const auto admitted = try_admission(*cluster, settings, host.data);
    if (admitted && cluster->create_pod(pod_in_nodes_namespace, true))
        return {*rights,
                {"pods", Status::warning,
                 "the namespace also admits pods that can take over a node. Apply the policy in "
                 "share/berm/kubernetes.yaml"}};
    if (admitted)
        return {
            *rights,
            {"pods", Status::ok, "the cluster admits berm's pod unchanged, and none that shares a node's processes"}};
    const auto& why = admitted.error().message;
    const auto* remedy =
        !mentions(why, "PodSecurity")
            ? ""
            : ". share/berm/kubernetes.yaml says how to allow it: NET_ADMIN is what takes a pod's network away";
    return {*rights, {"pods", Status::failed, why + remedy}};
}

Result<> refuse_what_no_pod_has(const Plan& plan, const Path& state) {
    const auto* remedy = "Leave it out, or choose another tier";
    if (!plan.image) return fail("a pod needs an image. Name one with --image");
    if (plan.limits.io_per_second) return fail("--io cannot be enforced in a pod. {}", remedy);
    if (plan.user_namespaces) return fail("--user-namespaces: a pod's own filter refuses them. {}", remedy);
    if (setxattr(state.c_str(), "user.berm", "", 0, 0) != 0)
        return fail("checkpoints need extended attributes, which {} lacks. Set BERM_DATA_DIR to another disk",
                    plan.data);
    return {};
}

// Saves the work of each pod that no process looks after, and deletes the pod. A context limits this to its own pods.
// Returns what went wrong.
Strings collect_abandoned(const Path& data, const std::string& context = {}) {
    Strings troubles;
    for (const auto& file : notes_in(notes_folder(data))) {
        const auto lock = take_over_note(file, LOCK_EX | LOCK_NB);
        if (!lock) continue;
        const auto note = PodNote::read(file);
        if (note && !context.empty() && note->cluster.context != context) continue;
        if (const auto collected = note ? collect_pod(*note) : Failure(note.error()); !collected) {
            troubles.push_back(collected.error().message);
        } else if (exists(file)) {
            troubles.push_back(fmt::format("the pod {} in {} could not be deleted. If it is gone for good, remove {}",
                                           note->name(), note->cluster.str(), file));
        }
    }
    return troubles;
}

class KubernetesTier : public native::FolderTier {
public:
    [[nodiscard]] Isolation isolation() const override { return Isolation::kubernetes; }
    [[nodiscard]] std::vector<Command> commands() const override { return {image_command()}; }
    [[nodiscard]] Diagnoses examine(const Host& host, const Settings& settings) const override {
        return examine_cluster(host, settings);
    }

    [[nodiscard]] std::size_t clean_up(const Path& data, bool /*all*/) const override {
        for (const auto& trouble : collect_abandoned(data)) say(trouble);
        return 0;
    }

    // This machine's size says nothing of a node's.
    [[nodiscard]] std::optional<UsualSize> usual_size() const override {
        return UsualSize{gibibytes(4), gibibytes(20)};
    }

    // The cluster pulls the image, with its own logins and from its own network.
    [[nodiscard]] Result<std::optional<Image>> remote_image(const std::optional<images::ImageWish>& wish,
                                                            const Strings& packages) const override {
        if (!wish) return fail("a pod cannot have this machine's system. Name an image, with --image or `image`");
        if (!packages.empty()) return fail("`packages` cannot be added to a pod's image. Build them into it");
        if (wish->is_untrusted)
            return fail("a devcontainer's image goes to the cluster only after `berm trust`. Or name one with --image");
        if (wish->build || !ImageName::parse(wish->source) ||
            ImageSource::parse(wish->source).value_or(ImageSource{}).kind != ImageSource::Kind::anywhere)
            return fail(
                "a cluster takes an image only by its name in a registry. Push it there, and give that name with "
                "--image");
        return std::optional(Image{wish->source});
    }

    [[nodiscard]] Result<> probe(const Path& /*data*/) const override {
        TRY(Cluster::find_kubectl());
        return {};
    }

    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start(const Plan& plan, const Path& state,
                                                         const Starter& starter) const override {
        TRY(make_folders(state, 0700));
        TRY(refuse_what_no_pod_has(plan, state));
        const auto cluster = TRY(Cluster::current(starter.settings.pod_namespace.value_or("")));
        collect_abandoned(plan.data, cluster.context);
        return start_pod(cluster, plan, state, starter);
    }

    [[nodiscard]] Result<> kill(const Path& state) const override {
        const auto note = TRY(PodNote::of_sandbox(state));
        if (const auto lock = note ? take_over_note(note->file, LOCK_EX) : Fd()) TRY(collect_pod(*note));
        return exists(state) ? close_checkpoints(state) : Result<>{};
    }

    // A pod that cannot be deleted now keeps its note, for `gc`.
    [[nodiscard]] Result<> abandon(const Path& state) const override {
        const auto note = TRY(PodNote::of_sandbox(state));
        if (note && take_over_note(note->file, LOCK_EX) && note->cluster.delete_pod(note->name())) note->withdraw();
        return {};
    }

    [[nodiscard]] Result<LeftFiles> left_files(const Path& state, const Path& /*scratch*/) const override {
        const auto note = TRY(PodNote::of_sandbox(state));
        if (const auto taken = note ? take_checkpoint(*note, Moment::running) : Result<>{}; !taken)
            say("this is as of the last checkpoint, since the pod gave no new one: " + taken.error().message);
        return LeftFiles{state, notices_in(state)};
    }

    [[nodiscard]] bool shows_system_path(const Plan& /*plan*/, const Path& /*path*/) const override { return false; }
};

}  // namespace

const Tier& tier() {
    static const KubernetesTier kubernetes;
    return kubernetes;
}

}  // namespace berm::kubernetes
