#pragma once

// berm reaches a cluster through the user's kubectl, which knows every way of logging in to one.

#include "base/process.hpp"
#include "tiers/oci/container.hpp"

namespace berm::kubernetes {

// The error code for a refusal by the API server, after which the request is known to have done nothing.
constexpr int server_said_no = -20;

// One of berm's programs in a container, by `kubectl exec`.
struct Visit {
    Child kubectl;
    Fd stream;
    oci::EngineLog log;
};

// One namespace of one context. The user may switch to another while a task runs.
struct Cluster {
    std::string context;
    std::string space;
    std::string files;  // what KUBECONFIG was
    std::string server;

    // The current context. An empty `space` takes its namespace.
    static Result<Cluster> current(const std::string& space);
    static Result<Path> find_kubectl();

    // Returns the pod as the cluster has it, in JSON.
    [[nodiscard]] Result<std::string> create_pod(const std::string& json, bool is_trial = false) const;
    // Nothing if the pod is gone.
    [[nodiscard]] Result<std::optional<std::string>> get_pod(const std::string& name) const;
    // A pod that is gone already is no error.
    [[nodiscard]] Result<> delete_pod(const std::string& name) const;
    // For a minute, the stream gives a line of JSON for each change.
    [[nodiscard]] Result<Visit> watch_pod(const std::string& name) const;
    // Empty if there is none, or if events may not be read.
    [[nodiscard]] std::string last_warning(const std::string& name) const;
    [[nodiscard]] Result<bool> may(const std::string& verb, std::string_view resource) const;
    [[nodiscard]] Result<Visit> visit(const std::string& name, const char* container, const Strings& command) const;

    // Fails if the context's name has come to mean another cluster.
    [[nodiscard]] Result<> check_server() const;
    [[nodiscard]] std::string str() const;

private:
    [[nodiscard]] std::string url(std::string_view rest) const;
    [[nodiscard]] Result<Invocation> invocation(const Strings& arguments) const;
    [[nodiscard]] Result<std::string> request(Strings arguments, std::string_view input = {}) const;
    [[nodiscard]] Result<Visit> converse(const Strings& arguments) const;
};

}  // namespace berm::kubernetes
