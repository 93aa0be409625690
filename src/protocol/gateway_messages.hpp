#pragma once

// The hops between a supervisor and its gateway, a supervisor and its dialler, and a gateway and its dialler.

#include "protocol/link.hpp"
#include "protocol/network_rules.hpp"

namespace berm::protocol {

struct SetUpGateway {
    GatewayPlan plan;
};
struct GatewayReady {};
// How long a gateway that is ending waits for a renewal: a refresh token that was used and not stored is a lost login.
constexpr std::chrono::seconds renewal_patience{20};
struct ExamineModel {  // answered by ModelFacts
    bool speed = false;
};
struct ModelFacts {
    Strings models;
    std::string model;
    std::uint32_t context = 0;  // 0 where that is not known
    std::uint32_t tokens_a_second = 0;
};
struct NewRules {
    NetworkRules rules;
};
struct RenewCredentials {};  // answered by NewCredentials
struct NewCredentials {
    CloudCredentials credentials;  // unset if none could be had
};
struct Decided {
    std::string subject;
    bool allowed = false;
    std::string reason;   // why the subject was refused, or failed although allowed
    std::string remedy;   // the option that would allow the subject
    std::string request;  // in a form that can be sent again, where the gateway was told to record
};

using ToGateway = std::variant<SetUpGateway, NewRules, ExamineModel, NewCredentials, Stop>;
using FromGateway = std::variant<Hello, Failed, GatewayReady, Decided, ModelFacts, RenewCredentials>;
template <>
inline constexpr std::size_t largest_frame_of<ToGateway> = RequestReplay::largest_recording + largest_frame;
using GatewayLink = Link<ToGateway, FromGateway>;

// The dialler gets its rules from the supervisor, so a gateway that was taken over reaches no other host.
struct SetUpDialler {
    NetworkRules rules;
    NetworkRules own_servers;  // those that the gateway calls by itself: the model's, and a login's
    HostNetwork host;          // without the proxies' passwords
};
using ToDialler = std::variant<SetUpDialler, NewRules>;
using FromDialler = std::variant<Hello, Failed, Ready>;
using DiallerLink = Link<ToDialler, FromDialler>;

// Each request to the dialler brings a socket of its own. The answer on that socket is a descriptor or a DialFailed.
struct Dial {
    Endpoint endpoint;
    bool is_plain_http = false;
    bool private_addresses = false;
    Duration patience{};
    bool must_resolve = false;  // no proxy may judge the address in berm's place; the dialler sets this by itself
};
struct OpenAuthorities {
    std::string name;  // of a file in OpenSSL's hashed folder; empty for the system's whole bundle
};
struct DialFailed {
    std::string reason;
    bool is_refusal = false;
};
using DialRequest = std::variant<Dial, OpenAuthorities>;
using DialAnswer = std::variant<DialFailed>;

// Where the gateway finds its socket to the dialler.
constexpr int dial_descriptor = 4;

}  // namespace berm::protocol
