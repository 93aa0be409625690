#include "task/network/gateway_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/files.hpp"
#include "config/certificates.hpp"
#include "config/network_options.hpp"

namespace berm {

Result<std::unique_ptr<GatewayProcess>> GatewayProcess::start(const Plan& task, const Fd& hatch) {
    constexpr Duration patience = std::chrono::seconds(30);
    auto plan = task.gateway;
    plan.host = TRY(find_host_network());
    plan.host.extra_certificates = host_extra_certificates(task);
    const auto program = TRY(find_own_program("berm-gateway"));
    auto streams = TRY(make_socket_pair());
    const auto null = TRY(open_file("/dev/null", O_WRONLY));
    // It gets no variables. Keys reach it on the stream, once it has confined itself.
    const auto login =
        task.login_file.empty() ? TRY(open_file("/dev/null", O_RDONLY)) : TRY(open_file(task.login_file, O_RDWR));
    auto process = TRY(
        Child::spawn({{program.str(), "serve"}, {}, "/"}, streams.second.get(), hatch.get(), null.get(), login.get()));
    streams.second.close();
    auto gateway = std::make_unique<GatewayProcess>(std::move(process), std::move(streams.first));
    TRY(gateway->link_.expect_hello(patience));
    gateway->link_.send(protocol::SetUpGateway{std::move(plan)});
    if (const auto& replay = task.gateway.replay; replay.mode == RequestReplay::Mode::replay) {
        constexpr std::size_t piece = protocol::largest_frame / 4;
        for (std::size_t at = 0; at < replay.recording.size(); at += piece)
            gateway->link_.send(protocol::Content{replay.recording.substr(at, piece)});
        gateway->link_.send(protocol::Content{});
    }
    gateway->authority_ = TRY(gateway->link_.expect<protocol::GatewayReady>(patience)).authority;
    return gateway;
}

Result<protocol::ModelFacts> examine_model(const Plan& plan, const protocol::ExamineModel& wanted) {
    const auto hatch = TRY(make_socket_pair(SOCK_SEQPACKET));
    const auto gateway = TRY(GatewayProcess::start(plan, hatch.first));
    gateway->link().send(wanted);
    return gateway->link().expect<protocol::ModelFacts>(protocol::for_ever);
}

}  // namespace berm
