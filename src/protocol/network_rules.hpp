#pragma once

// What a task may reach on the network, and the keys, logins and proxies that its gateway is given.

#include "base/hosts.hpp"
#include "protocol/cloud.hpp"
#include "protocol/usage.hpp"

namespace berm {

enum class Permit : std::uint8_t {
    download,
    everything,
    private_addresses,  // alone, this permits every request; beside `download`, only downloads
    revoked,            // cancels the rules before it
};

// Some of the requests to a host. boundary/request_rules.hpp says how they match.
struct RequestPattern {
    Strings methods;   // empty matches any
    std::string path;  // empty matches any

    [[nodiscard]] bool is_whole_host() const { return methods.empty() && path.empty(); }
    bool operator==(const RequestPattern&) const = default;
};

struct HostRule {
    HostPattern pattern;
    Permit permit{};
    Strings reading_posts;    // paths that take a POST for reading
    std::uint32_t lease = 0;  // which `allow --for` made this rule
    RequestPattern requests;  // the permit is for these alone
    // A preset's downloads end on this host, which serves others too. The user has not chosen how far the host is open.
    bool is_redirect = false;

    // The rule of `@web`, which holds only where no other does.
    [[nodiscard]] bool is_web() const { return pattern.host == any_host; }
    static constexpr const char* any_host = "*";
};

// An empty list allows nothing.
struct NetworkRules {
    std::vector<HostRule> rules;

    [[nodiscard]] NetworkRules without_web() const;
};

// How the token of a login is renewed.
struct Renewal {
    std::string agent;  // empty for a plain key
    Url token_url;
    std::string client_id;
};

struct Secret {
    std::string name;
    HostPattern host;
    std::string placeholder;
    std::string value;  // a login's token is in its LoginFile instead
    Strings paths;      // if any are given, the secret is sent only to these and beneath them
    Renewal renewal;
    bool is_for_cloud = false;  // the cloud of the GatewayPlan

    [[nodiscard]] bool is_login() const { return !renewal.agent.empty(); }
};

// The user's login at a package registry. The gateway adds the login to downloads; the sandbox never sees it.
struct RegistryLogin {
    Url place;  // the login is sent only to this path and beneath it
    std::string header;
    std::string value;
    Strings secrets;               // what else in a reply would give the login away
    std::string source;            // the file or variable that the login is from
    std::string preset;            // as in "@npm"
    bool only_if_refused = false;  // a public registry is first asked without the login
};

// Setup on the user's files records its requests. Setup on a task's files can only have those sent again.
struct RequestReplay {
    enum class Mode : std::uint8_t { off, record, replay } mode{};
    NetworkRules exempt;  // what the task may reach by itself
    std::string recording;

    static constexpr std::size_t largest_recording = mebibytes(64).count;
};
constexpr std::string_view not_recorded = "the start's setup did not make this request, and the task may not add one";

struct LocalModel {
    std::string name;  // empty where there is none
    Url server;
    std::string key;  // empty where the server needs none

    // Where the task finds the model's server.
    [[nodiscard]] Endpoint inside() const { return {"localhost", server.endpoint.port}; }
};

// The error for a server that is down has these words.
constexpr std::string_view no_model_server = "no model server answers";

// How the host itself reaches the network.
struct HostNetwork {
    Url http_proxy;
    Url https_proxy;
    Strings no_proxy;
    std::string extra_certificates;  // PEM

    // Null for a direct connection.
    [[nodiscard]] const Url* proxy_for(const Endpoint& endpoint, bool plain_http) const;
};

// The certificate authority of one sandbox, as DER. Its key is never written to a file.
struct Authority {
    std::string certificate;
    std::string key;
};

// All that the gateway is told.
struct GatewayPlan {
    NetworkRules rules;
    std::vector<Secret> secrets;
    LocalModel model;
    HostNetwork host;
    bool opens_tls = false;      // so the task has a certificate authority
    bool opens_all_tls = false;  // nothing passes but HTTP that the gateway has read
    std::vector<RegistryLogin> logins;
    RequestReplay replay;
    Metering metering;
    CloudAccess cloud;
    Authority authority;  // where it opens TLS
};

struct PublishedPort {
    Port outer{};
    Port inner{};

    // Takes PORT[:INNER].
    static Result<PublishedPort> parse(std::string_view text);
};

}  // namespace berm
