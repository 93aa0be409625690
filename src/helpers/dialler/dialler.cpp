#include "helpers/dialler/dialler.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/helper/confinement.hpp"
#include "boundary/network_policy.hpp"
#include "helpers/dialler/dialling.hpp"

namespace berm::dialler {
namespace {

using namespace protocol;

// As OpenSSL was built to find them.
Result<Fd> open_authorities(const std::string& name) {
    const Path hashed = BERM_OPENSSL_FOLDER "/certs";
    if (name.find_first_not_of("0123456789abcdef.") != std::string::npos || name.starts_with('.'))
        return refuse("that is no certificate's name");
    if (!name.empty()) return open_file(hashed / name, O_RDONLY);
    const auto is_hash = [](const std::string& file) { return file.ends_with(".0"); };
    if (std::ranges::any_of(names_in(hashed), is_hash)) return fail("the hashed folder has them");
    return open_file(BERM_OPENSSL_FOLDER "/cert.pem", O_RDONLY);
}

confine::HelperRights rights_to_dial() {
    auto readable = confine::system_libraries();
    // Whole folders, since a file such as resolv.conf is replaced when the machine changes networks.
    append(readable,
           {"/etc", "/run/systemd/resolve", "/run/nscd", "/var/run/nscd", "/run/avahi-daemon", BERM_OPENSSL_FOLDER});
    if (const auto settings = real_path("/etc/resolv.conf"))
        readable.push_back(settings->parent() == Path("/run") ? *settings : settings->parent());
    return {.job = confine::HelperRights::Job::dials, .readable = readable};
}

void answer(const Fd& asker, const Result<Fd>& opened) {
    if (opened) return best_effort(send_descriptor(asker, *opened));
    std::string frame;
    encode(DialAnswer(DialFailed{opened.error().message, opened.error().code == answer_is_no}), frame);
    best_effort(write_all(asker.get(), frame));
}

// A request that is malformed gets no answer.
void take_request(const SetUpDialler& rules, Fd asker, std::string_view frame) {
    FrameReader frames;
    frames.feed(frame);
    const auto request = frames.next<DialRequest>().value_or(std::nullopt);
    if (!request) return;
    if (const auto* file = std::get_if<OpenAuthorities>(&*request)) return answer(asker, open_authorities(file->name));
    const auto wanted = allowed_part(std::get<Dial>(*request), rules);
    if (!wanted) return answer(asker, Failure(wanted.error()));
    const auto shared = std::make_shared<Fd>(std::move(asker));
    try {
        std::thread([shared, wanted, host = rules.host] { answer(*shared, dial(*wanted, host, *shared)); }).detach();
    } catch (const std::system_error&) {
        answer(*shared, fail("the host can start no more threads"));
    }
}

}  // namespace

Result<Dial> allowed_part(Dial wanted, const SetUpDialler& rules) {
    const auto& endpoint = wanted.endpoint;
    const auto tasks = decide(rules.rules, endpoint);
    const auto own = decide(rules.own_servers, endpoint);
    // A wildcard would also match a name that goes on after a NUL, which the resolver would cut off.
    if ((!tasks && !own) || normal_host(endpoint.host).value_or("") != endpoint.host)
        return refuse("it is not an allowed host and port");
    wanted.private_addresses &= (tasks && tasks->private_addresses) || (own && own->private_addresses);
    return wanted;
}

Result<> serve(const DiallerLink::Peer& supervisor) {
    raise_descriptor_limit();
    mallopt(M_ARENA_MAX, 1);
    TRY(confine::confine_helper(rights_to_dial()));
    auto rules = TRY(supervisor.expect<SetUpDialler>(for_ever));
    supervisor.send(Ready{});
    const Fd gateway(STDOUT_FILENO);
    while (true) {
        std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {gateway.get(), POLLIN, 0}}};
        poll(watched.data(), watched.size(), -1);
        // The rules come first: the supervisor sends new ones here before the gateway has them.
        auto update = supervisor.expect<NewRules>({});
        for (; update; update = supervisor.expect<NewRules>({})) rules.rules = std::move(update->rules);
        if (update.error().code != ETIMEDOUT) return {};
        if (watched.back().revents == 0) continue;
        std::string frame;
        auto asker = TRY(receive_descriptor(gateway, frame));
        if (!asker && frame.empty()) return {};
        if (asker) take_request(rules, std::move(asker), frame);
    }
}

}  // namespace berm::dialler
