#include "tiers/kubernetes/pod_status.hpp"

#include <poll.h>
#include <ctime>

#include "base/json.hpp"
#include "protocol/pod_messages.hpp"
#include "tiers/kubernetes/pod_spec.hpp"

namespace berm::kubernetes {
namespace {

constexpr const char* was_deleted = "it was deleted";
// A scheduler needs this long before its silence means anything.
constexpr Duration usual_wait = std::chrono::seconds(5);

std::string reason_at(const Json& value, const std::string& pointer) {
    const auto reason = text_at(value, pointer + "/reason");
    const auto message = text_at(value, pointer + "/message");
    return reason + (reason.empty() || message.empty() ? "" : ": ") + std::string(trim(message).substr(0, 1000));
}

bool has_passed(const std::string& time) {
    std::tm parts{};
    return strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) != nullptr && timegm(&parts) + 30 < std::time(nullptr);
}

void note_container(PodStatus& status, const Json& container) {
    const auto name = text_at(container, "/name");
    const bool runs = object_at(container, "/state").contains("running");
    if (name == first_container) status.first_runs = runs;
    if (name == sidecar_container) status.sidecar_runs = runs;
    if (name == task_container) status.task_runs = runs;
    const auto waits_for = text_at(container, "/state/waiting/reason");
    const bool has_failed = number_at(container, "/state/terminated/exitCode") != 0;
    if (!has_failed && contains(Strings{"", "PodInitializing", "ContainerCreating"}, waits_for)) return;
    status.is_hopeless = true;
    if (status.reason.empty())
        status.reason = fmt::format("its container `{}`: {}", name,
                                    reason_at(container, has_failed ? "/state/terminated" : "/state/waiting"));
}

// Takes what a watch has printed by now. False once the watch has ended.
bool read_changes(const Visit& watch, Records& lines) {
    if (!wait_for(watch.stream.get(), POLLIN, 100)) return true;
    const auto bytes = read_some(watch.stream.get()).value_or("");
    lines.feed(bytes);
    return !bytes.empty();
}

}  // namespace

PodStatus PodStatus::parse(std::string_view json) {
    const auto whole = parse_json(json).value_or(Json());
    const Json pod = object_at(whole, "/object").empty() ? whole : Json(object_at(whole, "/object"));
    const auto phase = text_at(pod, "/status/phase");
    const bool is_deleted =
        text_at(whole, "/type") == "DELETED" || !text_at(pod, "/metadata/deletionTimestamp").empty();
    PodStatus status{.is_over = is_deleted || phase == "Failed" || phase == "Succeeded",
                     .reason = reason_at(pod, "/status")};
    for (const auto& condition : array_at(pod, "/status/conditions")) {
        const auto kind = text_at(condition, "/type") + "=" + text_at(condition, "/status");
        if (status.reason.empty() && (kind == "DisruptionTarget=True" || kind == "PodScheduled=False"))
            status.reason = reason_at(condition, "");
    }
    if (status.reason.empty() && is_deleted) status.reason = was_deleted;
    for (const char* list : {"/status/initContainerStatuses", "/status/containerStatuses"}) {
        for (const auto& container : array_at(pod, list)) note_container(status, container);
    }
    // A node that has died reports nothing more.
    if (phase == "Failed" || has_passed(text_at(pod, "/metadata/deletionTimestamp"))) status.sidecar_runs = false;
    return status;
}

Result<PodStatus> PodStatus::of(const Cluster& cluster, const std::string& name) {
    const auto json = TRY(cluster.get_pod(name));
    if (!json) TRY(cluster.check_server());
    return json ? parse(*json) : PodStatus{.is_over = true, .reason = was_deleted};
}

Result<> await_pod(const Cluster& cluster, const std::string& name,
                   const std::function<bool(const PodStatus&)>& is_there, Duration patience,
                   const KeepWaiting& keep_waiting) {
    const auto began = Clock::now();
    PodStatus status;
    Records lines('\n', [&](std::string_view line) { status = PodStatus::parse(line); });
    std::optional<Visit> watch;
    std::string trouble;
    bool has_told = false;
    while (!is_there(status) && !status.is_over && !status.is_hopeless && Clock::now() - began < patience) {
        if (!watch) watch.emplace(TRY(cluster.watch_pod(name)));
        if (!read_changes(*watch, lines)) {
            trouble = watch->kubectl.wait() == 0 ? "" : watch->log.explain({"", EPIPE}).message;
            if (mentions(trouble, "(Forbidden)")) return fail("cannot watch the pod: {}", trouble);
            watch.reset();
            lines.finish();
            poll(nullptr, 0, 500);
            // The pod may have gone while nobody watched.
            status = PodStatus::of(cluster, name).value_or(PodStatus{});
        }
        const bool tells =
            !has_told && Clock::now() - began > usual_wait && !status.reason.empty() && !status.is_hopeless;
        has_told = has_told || tells;
        TRY(keep_waiting(
            tells ? fmt::format("waiting up to {} for the pod {}: {}", describe(patience), name, status.reason) : ""));
    }
    if (is_there(status)) return {};
    auto reason = status.reason.empty() ? trouble : status.reason;
    if (reason.empty() || mentions(reason, "BackOff"))
        reason += (reason.empty() ? "" : ". ") + cluster.last_warning(name);
    if (mentions(reason, protocol::guest_in_image))
        reason += ". `berm kubernetes image` makes an image that has it, for --guest-image";
    if (status.is_over || status.is_hopeless) return fail("the pod could not start: {}", reason);
    return fail("the pod did not start within {} (--pod-timeout): {}", describe(patience),
                reason.empty() ? "the cluster gave no reason" : reason);
}

}  // namespace berm::kubernetes
