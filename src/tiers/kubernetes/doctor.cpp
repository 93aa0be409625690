#include "tiers/kubernetes/cluster.hpp"

#include "planner/planner.hpp"
#include "tiers/kubernetes/kubernetes.hpp"
#include "tiers/kubernetes/pod_spec.hpp"

namespace berm::kubernetes {
namespace {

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
        return Diagnosis{"kubernetes", Diagnosis::Status::ok,
                         "you have every right that berm needs in " + cluster.str()};
    return Diagnosis{"kubernetes", Diagnosis::Status::failed,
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

}  // namespace

Diagnoses examine_cluster(const Host& host, const Settings& settings) {
    // The current context may be one that berm has no business with.
    if (settings.isolation != Isolation::kubernetes && !settings.pod_namespace && !settings.guest_image)
        return {{"kubernetes", Diagnosis::Status::ok, "not set up; `berm doctor --namespace NAME` checks a cluster"}};
    const auto cluster = Cluster::current(settings.pod_namespace.value_or(""));
    const auto rights = cluster ? examine_rights(*cluster) : Failure(cluster.error());
    if (!rights) return {{"kubernetes", Diagnosis::Status::failed, rights.error().message}};
    if (rights->status != Diagnosis::Status::ok) return {*rights};
    const auto admitted = try_admission(*cluster, settings, host.data);
    if (admitted && cluster->create_pod(pod_in_nodes_namespace, true))
        return {*rights,
                {"pods", Diagnosis::Status::warning,
                 "the namespace also admits pods that can take over a node. Apply the policy in "
                 "share/berm/kubernetes.yaml"}};
    if (admitted)
        return {*rights,
                {"pods", Diagnosis::Status::ok,
                 "the cluster admits berm's pod unchanged, and none that shares a node's processes"}};
    const auto& why = admitted.error().message;
    const auto* remedy =
        why.find("PodSecurity") == std::string::npos
            ? ""
            : ". share/berm/kubernetes.yaml says how to allow it: NET_ADMIN is what takes a pod's network away";
    return {*rights, {"pods", Diagnosis::Status::failed, why + remedy}};
}

}  // namespace berm::kubernetes
