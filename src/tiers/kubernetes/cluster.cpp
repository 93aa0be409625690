#include "tiers/kubernetes/cluster.hpp"

#include "base/image_name.hpp"
#include "base/json.hpp"
#include "boundary/git/git.hpp"

namespace berm::kubernetes {
namespace {

constexpr const char* server_field = "/clusters/0/cluster/server";

// kubectl logs its retries, and ends with the reason.
Error reason_in(std::string_view errors) {
    constexpr std::string_view from_server = "Error from server (";
    std::string said;
    for (const auto line : split(errors, '\n')) {
        const bool is_log =
            line.size() > 5 && contains(std::string_view("EWI"), line[0]) && parse_unsigned(line.substr(1, 4));
        if (!is_log) said.append(trim(line)).append(" ");
    }
    said = trim(said).empty() ? last_lines(errors) : std::string(trim(said).substr(0, 2000));
    if (said.starts_with("Error from server (NotFound): pods \"")) return {said, ENOENT};
    const bool is_refusal =
        said.starts_with(from_server) && !mentions(said, "Timeout") && !mentions(said, "InternalError");
    return {said, is_refusal || mentions(said, " is invalid") ? server_said_no : 0};
}

}  // namespace

Result<Path> Cluster::find_kubectl() {
    if (auto found = find_program("kubectl", safe_search_path())) return *found;
    return fail("`kubectl` is not on your PATH. Install it, or choose another tier with --isolation");
}

Result<Cluster> Cluster::current(const std::string& space) {
    Cluster cluster;
    Strings files;
    const auto named = environment_variable("KUBECONFIG");
    for (const Path file : split(named, ':')) files.push_back(real_path(file).value_or(file).str());
    cluster.files = join(files, ":");
    // Without a context, any other command would try localhost:8080.
    const auto shown = cluster.request({"config", "view", "--minify", "--output=json"});
    if (!shown)
        return fail("there is no cluster to use. kubectl said: {}. Choose one with `kubectl config use-context`",
                    shown.error().message);
    const auto settings = parse_json(*shown).value_or(Json());
    cluster.context = text_at(settings, "/current-context");
    cluster.server = text_at(settings, server_field);
    if (cluster.server.empty())
        return fail("the context '{}' names no server. Choose another with `kubectl config use-context`",
                    cluster.context);
    cluster.space = space.empty() ? text_at(settings, "/contexts/0/context/namespace") : space;
    if (cluster.space.empty()) cluster.space = "default";
    TRY(check_object_name(cluster.space));
    return cluster;
}

Result<> Cluster::check_server() const {
    const auto now = text_at(parse_json(TRY(request({"config", "view", "--minify", "--output=json"}))).value_or(Json()),
                             server_field);
    return now == server ? Result<>{} : fail("that context now leads to {}, and the pod is at {}", now, server);
}

std::string Cluster::str() const {
    return fmt::format("the namespace {} of {}", space, context);
}

std::string Cluster::url(std::string_view rest) const {
    return fmt::format("--raw=/api/v1/namespaces/{}/{}", space, rest);
}

Result<Invocation> Cluster::invocation(const Strings& arguments) const {
    Invocation kubectl{{TRY(find_kubectl()).str()}, environment_entries(), "/"};
    if (!context.empty()) append(kubectl.arguments, {"--context=" + context, "--namespace=" + space});
    append(kubectl.arguments, arguments);
    // Aliases and defaults in a kuberc would change what these commands do.
    const Strings own{"KUBECONFIG=" + files, "PATH=" + safe_search_path(), "KUBERC=off"};
    std::erase_if(kubectl.environment, [&](const std::string& entry) {
        return std::ranges::any_of(
            own, [&](const std::string& one) { return cut(one, '=').first == cut(entry, '=').first; });
    });
    append(kubectl.environment, own);
    return kubectl;
}

Result<std::string> Cluster::request(Strings arguments, std::string_view input) const {
    arguments.emplace_back("--request-timeout=30s");
    auto ran = TRY(TRY(Capture::start(TRY(invocation(arguments)), TRY(input_of(input)))).finish());
    if (ran.status != 0) return Failure(reason_in(ran.errors));
    return std::move(ran.output);
}

Result<Visit> Cluster::converse(const Strings& arguments) const {
    auto log = TRY(oci::EngineLog::make("kubectl"));
    auto ends = TRY(make_socket_pair());
    auto kubectl =
        TRY(Child::spawn(TRY(invocation(arguments)), ends.second.get(), ends.second.get(), log.writer().get()));
    return Visit{std::move(kubectl), std::move(ends.first), std::move(log)};
}

Result<std::string> Cluster::create_pod(const std::string& json, bool is_trial) const {
    return request({"create", url(is_trial ? "pods?dryRun=All" : "pods"), "--filename=-"}, json);
}

Result<std::optional<std::string>> Cluster::get_pod(const std::string& name) const {
    auto got = request({"get", url("pods/" + name)});
    if (!got && got.error().code == ENOENT) return std::nullopt;
    return std::optional(TRY(std::move(got)));
}

Result<> Cluster::delete_pod(const std::string& name) const {
    const auto deleted = request({"delete", url(fmt::format("pods/{}?gracePeriodSeconds=0", name))});
    return deleted || deleted.error().code == ENOENT ? Result<>{} : Failure(deleted.error());
}

Result<Visit> Cluster::watch_pod(const std::string& name) const {
    return converse({"get", url("pods?watch=1&timeoutSeconds=60&fieldSelector=metadata.name%3D" + name)});
}

std::string Cluster::last_warning(const std::string& name) const {
    const auto listed = request({"get", url("events?fieldSelector=type%3DWarning,involvedObject.name%3D" + name)});
    const auto events = parse_json(listed.value_or("")).value_or(Json());
    const auto& items = array_at(events, "/items");
    // The first line of a failed pull is the only one that says why.
    const auto* longest =
        std::ranges::max_element(items, {}, [](const Json& item) { return text_at(item, "/message").size(); });
    return longest == items.end() ? "" : text_at(*longest, "/message").substr(0, 1000);
}

Result<bool> Cluster::may(const std::string& verb, std::string_view resource) const {
    const auto [kind, part] = cut(resource, '/');
    const Json wish{{"namespace", space}, {"verb", verb}, {"resource", kind}, {"subresource", part}};
    const Json review{{"apiVersion", "authorization.k8s.io/v1"},
                      {"kind", "SelfSubjectAccessReview"},
                      {"spec", {{"resourceAttributes", wish}}}};
    const auto answer = TRY(request(
        {"create", "--raw=/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "--filename=-"}, json_line(review)));
    const auto parsed = parse_json(answer).value_or(Json());
    const auto* allowed = object_at(parsed, "/status").if_contains("allowed");
    return allowed != nullptr && *allowed == true;
}

Result<Visit> Cluster::visit(const std::string& name, const char* container, const Strings& command) const {
    Strings arguments{"exec", name, fmt::format("--container={}", container), "--stdin", "--"};
    append(arguments, command);
    return converse(arguments);
}

}  // namespace berm::kubernetes
