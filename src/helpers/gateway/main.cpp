// berm-gateway: every connection that leaves a sandbox passes through it. Its standard output is the socket on which
// those arrive, descriptor 3 is a login's file or /dev/null, descriptor 4 leads to the dialler, and the next three are
// the meter's files.

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <list>
#include <mutex>
#include <thread>

#include "base/process.hpp"
#include "base/sockets.hpp"
#include "boundary/helper/confinement.hpp"
#include "boundary/helper/helper.hpp"
#include "helpers/gateway/cloud.hpp"
#include "helpers/gateway/connection.hpp"
#include "helpers/gateway/login.hpp"
#include "helpers/gateway/meter/meter.hpp"
#include "helpers/gateway/model_server.hpp"
#include "helpers/gateway/replay.hpp"
#include "protocol/connection_socket.hpp"
#include "protocol/login_file.hpp"
#include "protocol/streams.hpp"

namespace berm::gateway {
namespace {

using namespace protocol;

constexpr std::size_t most_open = 2048;
constexpr std::size_t stack_size = std::size_t{512} * 1024;

class Gateway {
public:
    Gateway(const GatewayPlan& plan, const Tls& tls, Fd login, std::vector<WholeRequest> recording)
        : rules_(plan.rules),
          login_(std::move(login)),
          replayer_(std::move(recording)),
          meter_(plan.metering, Fd(ledger_descriptor), Fd(shared_ledger_descriptor), Fd(transcript_descriptor)),
          cloud_(plan.cloud),
          shared_{plan, tls, login_, replayer_, meter_, cloud_} {}

    Result<> run(const GatewayLink::Peer& supervisor, const Fd& gateway_socket) {
        const auto& plan = shared_.plan;
        if (!plan.model.name.empty()) TRY(find_model(shared_));
        supervisor.send(GatewayReady{});
        TRY(supervisor.flush(for_ever));

        Loop loop;
        bool stopping = false;
        supervisor.serve(loop, [&](ToGateway& message) -> Result<> {
            if (auto* update = std::get_if<NewRules>(&message)) change_rules(std::move(update->rules));
            if (const auto* fresh = std::get_if<NewCredentials>(&message)) cloud_.take(*fresh);
            if (const auto* examine = std::get_if<ExamineModel>(&message)) {
                const auto facts = examine_model(shared_, *examine);
                supervisor.send(facts ? FromGateway(*facts) : Failed{facts.error().message});
            }
            stopping = stopping || std::holds_alternative<Stop>(message);
            return {};
        });
        Loop::Watch arrivals;
        arrivals = loop.watch(gateway_socket.get(), POLLIN, [&] {
            if (!take_arrival(gateway_socket)) arrivals->events = 0;
        });
        // Without its dialler the gateway ends, so that the supervisor tells the user.
        const auto dialler = loop.watch(dial_descriptor, POLLIN, [&] { supervisor.close({"the dialler has ended"}); });
        while (!stopping && !supervisor.closed()) loop.turn();

        // What the command sent just before it ended is still on its way.
        while (stopping && wait_for(gateway_socket.get(), POLLIN, 0) && take_arrival(gateway_socket)) {
        }
        const auto deadline = Clock::now() + last_words_patience;
        while (stopping && is_delivering() && Clock::now() < deadline) std::this_thread::sleep_for(Duration(1));
        settle_count();
        login_.close();
        return {};
    }

private:
    struct Open {
        Endpoint destination;
        std::optional<Grant> grant;  // nothing for the model, which no rule governs
        Control control;
    };

    // False once the gateway socket is closed.
    bool take_arrival(const Fd& gateway_socket) {
        auto arrival = take_connection_from(gateway_socket);
        if (!arrival) return arrival.error().code != EPIPE;
        if (auto admitted = admit(*arrival); !admitted) {
            const auto& destination = arrival->destination;
            report({destination.str(), false, admitted.error().message,
                    admitted.error().code == answer_is_no ? "--allow " + as_typed(destination) : ""});
            reset_on_close(arrival->connection);
        }
        return true;
    }

    Result<> admit(Arrival& arrival) {
        const auto& model = shared_.plan.model;
        const bool for_model = !model.name.empty() && arrival.destination.str() == model.inside().str();
        const auto grant = for_model ? std::nullopt : decide(rules_, arrival.destination);
        if (!grant && !for_model) return refuse("it is not an allowed host and port");
        auto signal = TRY(own(eventfd(0, EFD_CLOEXEC), "serve another connection"));

        const std::scoped_lock turn(changing_);
        if (open_.size() >= most_open) return fail("{} connections are open already", most_open);
        const auto entry = open_.emplace(open_.end(), arrival.destination, grant);
        entry->control.signal = std::move(signal);
        try {
            std::thread([this, entry, socket = std::move(arrival.connection)]() mutable {
                serve_connection({shared_, entry->destination, entry->grant, entry->control}, std::move(socket));
                const std::scoped_lock done(changing_);
                open_.erase(entry);
            }).detach();
        } catch (const std::system_error&) {
            open_.erase(entry);
            return fail("the host can start no more threads");
        }
        return {};
    }

    void change_rules(NetworkRules rules) {
        rules_ = std::move(rules);
        const std::scoped_lock turn(changing_);
        for (auto& open : open_) {
            const auto now = decide(rules_, open.destination);
            if (open.grant && !(now && now->covers(*open.grant))) open.control.cancel();
        }
    }

    // A request that is cut off here is counted as far as it got.
    void settle_count() {
        if (!meter_.is_busy()) return;
        {
            const std::scoped_lock turn(changing_);
            for (auto& open : open_) open.control.cancel();
        }
        const auto deadline = Clock::now() + last_words_patience;
        while (meter_.is_busy() && Clock::now() < deadline) std::this_thread::sleep_for(Duration(1));
    }

    bool is_delivering() {
        const std::scoped_lock turn(changing_);
        return std::ranges::any_of(open_, [](const Open& open) { return open.control.delivering.load(); });
    }

    NetworkRules rules_;
    LoginRenewer login_;
    Replayer replayer_;
    Meter meter_;
    CloudSigner cloud_;
    Shared shared_;
    std::mutex changing_;
    std::list<Open> open_;
};

// Confines this process, then serves the connections that come through the gateway socket, each on a thread of its own,
// until the supervisor says Stop or hangs up.
Result<> serve(const GatewayLink::Peer& supervisor) {
    raise_descriptor_limit();
    TRY(Tls::read_system_settings());
    TRY(confine::confine_helper({.job = confine::HelperRights::Job::relays}));
    mallopt(M_ARENA_MAX, 2);
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, stack_size);
    pthread_setattr_default_np(&small_stack);

    // Static, since the connections' threads outlive this call.
    static const auto plan = TRY(supervisor.expect<SetUpGateway>(for_ever)).plan;
    static Tls tls(plan.host);
    auto recording = TRY(parse_recording(plan.replay.recording));
    static Gateway gateway(plan, tls, Fd(login_descriptor), std::move(recording));
    if (plan.opens_tls) TRY(tls.take_authority(plan.authority));
    return gateway.run(supervisor, Fd(STDOUT_FILENO));
}

}  // namespace
}  // namespace berm::gateway

int main(int count, char** arguments) {
    berm::run_helper({arguments, arguments + count}, berm::gateway::serve, 6);
}
