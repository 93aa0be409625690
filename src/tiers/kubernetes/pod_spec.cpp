#include "tiers/kubernetes/pod_spec.hpp"

#include "base/image_name.hpp"
#include "base/json.hpp"
#include "protocol/guest_messages.hpp"
#include "protocol/pod_messages.hpp"

namespace berm::kubernetes {
namespace {

using boost::json::array;
using boost::json::object;
using namespace protocol;

object mount_of(const char* volume, const Path& target) {
    return {{"name", volume}, {"mountPath", to_json(target.str())}};
}

object security_of(std::uint32_t uid, array capabilities = {}) {
    object kept{{"drop", array{"ALL"}}};
    if (!capabilities.empty()) kept["add"] = std::move(capabilities);
    return {{"runAsUser", uid},
            {"runAsGroup", uid},
            {"runAsNonRoot", uid != 0},
            {"privileged", false},
            {"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", kept},
            {"seccompProfile", object{{"type", "RuntimeDefault"}}}};
}

object container_of(const char* name, const std::string& image, const Strings& command, object security, array mounts) {
    return {{"name", name},
            {"image", image},
            {"command", to_json(command)},
            {"workingDir", "/"},
            {"securityContext", std::move(security)},
            {"volumeMounts", std::move(mounts)},
            // Outside what Landlock lets the task write.
            {"terminationMessagePath", "/.berm-ending"},
            {"terminationMessagePolicy", "FallbackToLogsOnError"},
            {"resources", object{{"requests", object{{"cpu", "10m"}, {"memory", "32Mi"}}},
                                 {"limits", object{{"cpu", "1"}, {"memory", "1Gi"}}}}}};
}

object resources_of(const Limits& limits, Bytes given) {
    const auto disk = limits.disk.count + given.count;
    object most{{"memory", std::to_string(limits.memory.count)}, {"ephemeral-storage", std::to_string(disk)}};
    // Few tasks come near their disk limit, and asking for all of it would leave nodes empty.
    object least{{"memory", most["memory"]},
                 {"ephemeral-storage", std::to_string(std::min(disk, given.count + mebibytes(256).count))},
                 {"cpu", "100m"}};
    if (limits.cpus) least["cpu"] = most["cpu"] = fmt::format("{}m", static_cast<std::uint32_t>(*limits.cpus));
    return {{"requests", least}, {"limits", most}};
}

object task_of(const Plan& plan, const PodWish& wish) {
    array mounts{mount_of("shm", "/dev/shm"), mount_of("run", "/run")};
    for (const auto& [target, mount] : wish.mounts) {
        auto one = mount_of("work", target);
        one["subPath"] = to_json(mount.place.str());
        if (!mount.is_writable) one["readOnly"] = true;
        mounts.push_back(std::move(one));
    }
    auto task = container_of(task_container, plan.image->name, {guest_in_box, "pod", "task"}, security_of(wish.uid),
                             std::move(mounts));
    task["resources"] = resources_of(plan.limits, wish.given);
    return task;
}

Strings names_at(const Json& pod, const char* list) {
    Strings names;
    for (const auto& item : array_at(pod, list)) names.push_back(text_at(item, "/name"));
    return names;
}

Json field_at(const Json& value, const std::string& pointer) {
    boost::system::error_code missing;
    const auto* found = value.find_pointer(pointer, missing);
    return found == nullptr ? Json() : *found;
}

}  // namespace

Strings sidecar_command(const char* part) {
    return {(Path(pod_volume) / pod_guest).str(), "pod", part};
}

std::string describe_pod(const Plan& plan, const Settings& settings, const PodWish& wish) {
    const auto guest_image = settings.guest_image.value_or(plan.image->name);
    const auto in_memory = [&](const char* name) {
        return object{
            {"name", name},
            {"emptyDir", object{{"medium", "Memory"}, {"sizeLimit", std::to_string(plan.limits.memory.count / 2)}}}};
    };
    array volumes{object{{"name", "work"}, {"emptyDir", object{}}}, in_memory("shm"), in_memory("run")};
    array own_mounts;
    own_mounts.push_back(mount_of("work", pod_volume));
    auto first_mounts = own_mounts;
    if (settings.layer_cache) {
        volumes.push_back(
            object{{"name", "cache"}, {"persistentVolumeClaim", object{{"claimName", *settings.layer_cache}}}});
        first_mounts.push_back(mount_of("cache", pod_layer_cache));
    }
    const auto list_of = [](object item) { return array(1, std::move(item)); };
    object spec{
        {"restartPolicy", "Never"},
        {"activeDeadlineSeconds", wish.lifetime.count()},
        {"terminationGracePeriodSeconds", 60},
        {"automountServiceAccountToken", false},
        {"enableServiceLinks", false},
        {"hostname", "berm"},
        {"dnsPolicy", "None"},
        {"dnsConfig", object{{"nameservers", array{resolver_address}}}},
        // The guest that berm sends is for this kind of machine.
        {"nodeSelector", object{{"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", this_architecture()}}},
        {"securityContext",
         object{{"sysctls", list_of({{"name", "net.ipv4.ip_unprivileged_port_start"}, {"value", "0"}})}}},
        {"volumes", volumes},
        {"initContainers", list_of(container_of(first_container, guest_image, {guest_in_image, "pod", "first"},
                                                security_of(0, {"NET_ADMIN", "SETGID", "SETUID"}), first_mounts))},
        {"containers", array{task_of(plan, wish), container_of(sidecar_container, guest_image, sidecar_command("keep"),
                                                               security_of(wish.uid), own_mounts)}}};
    if (!plan.runtime.empty()) spec["runtimeClassName"] = plan.runtime;
    const object labels{{"app.kubernetes.io/managed-by", "berm"}, {"sidecar.istio.io/inject", "false"}};
    // Autoscalers would move a pod to save a node, and that ends its task.
    const object annotations{{"linkerd.io/inject", "disabled"},
                             {"karpenter.sh/do-not-disrupt", "true"},
                             {"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"}};
    return json_line(object{{"apiVersion", "v1"},
                            {"kind", "Pod"},
                            {"metadata", object{{"name", wish.name}, {"labels", labels}, {"annotations", annotations}}},
                            {"spec", spec}});
}

Result<> check_admitted(std::string_view asked, std::string_view admitted) {
    const auto ours = parse_json(asked).value_or(Json());
    const auto theirs = parse_json(admitted).value_or(Json());
    const auto changed = [](std::string_view what) {
        return fail(
            "the cluster changed the pod's {} as it made it, so nothing was run. Use a namespace whose pods no webhook "
            "changes",
            what);
    };
    Strings same{"hostNetwork",    "hostPID",      "hostIPC", "shareProcessNamespace", "automountServiceAccountToken",
                 "resourceClaims", "restartPolicy"};
    if (!text_at(ours, "/spec/runtimeClassName").empty()) same.emplace_back("runtimeClassName");
    for (const std::string list : {"volumes", "initContainers", "containers"}) {
        const auto names = names_at(ours, ("/spec/" + list).c_str());
        if (names != names_at(theirs, ("/spec/" + list).c_str())) return changed(list);
        const auto fields = list == "volumes"
                                ? split("emptyDir/medium hostPath projected secret persistentVolumeClaim", ' ')
                                : split("securityContext volumeMounts command args env envFrom lifecycle", ' ');
        for (std::size_t index = 0; index < names.size(); ++index) {
            for (const auto field : fields) same.push_back(fmt::format("{}/{}/{}", list, index, field));
            const auto scratch = fmt::format("/spec/{}/{}/emptyDir", list, index);
            if (field_at(ours, scratch).is_null() != field_at(theirs, scratch).is_null()) return changed(list);
        }
    }
    for (const auto& field : same) {
        const auto wanted = field_at(ours, "/spec/" + field);
        const auto got = field_at(theirs, "/spec/" + field);
        if (wanted != got && !(wanted.is_null() && got == false)) return changed(field);
    }
    return {};
}

}  // namespace berm::kubernetes
