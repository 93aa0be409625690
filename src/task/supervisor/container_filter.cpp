#include "task/supervisor/container_filter.hpp"

#include <fcntl.h>
#include <sys/socket.h>

namespace berm {

Result<std::unique_ptr<ContainerFilter>> ContainerFilter::start(const Plan& plan) {
    constexpr Duration patience = std::chrono::seconds(40);
    const auto program = TRY(find_own_program("berm-docker"));
    const auto guest = TRY(find_own_program("berm-guest"));
    auto streams = TRY(make_socket_pair());
    auto connection_socket = TRY(make_socket_pair(SOCK_SEQPACKET));
    const auto null = TRY(open_file("/dev/null", O_WRONLY));
    auto claim = TRY(engine::Claim::make(plan.data, plan.engine_socket));
    const auto owner = claim.owner();
    auto process = TRY(Child::spawn({{program.str(), "serve"}, {}, "/"}, streams.second.get(),
                                    connection_socket.first.get(), null.get()));
    streams.second.close();
    auto filter = std::make_unique<ContainerFilter>(std::move(claim), std::move(process), std::move(streams.first),
                                                    std::move(connection_socket.second));
    TRY(filter->link_.expect_hello(patience));
    const auto& limits = plan.limits;
    // The engine dials a registry by itself, and checks no address, so `@web` does not hold for it.
    filter->link_.send(
        protocol::SetUpDocker{plan.engine_socket.str(), owner, guest.str(), plan.runtime, limits.memory.count,
                              limits.pids, static_cast<std::uint32_t>(limits.cpus.value_or(Millicores{})),
                              plan.gateway.rules.without_web(), !engine::shares_host_kernel(plan.runtime)});
    if (const auto ready = filter->link_.expect<protocol::Ready>(patience); !ready) {
        filter->claim_.withdraw();
        return fail("--docker: {}", ready.error().message);
    }
    return filter;
}

Result<> ContainerFilter::finish() {
    link_.on_close({});
    link_.close({"the task has ended"});
    if (process_.wait() != 0) return engine::Claim::clear(claim_.file());
    claim_.withdraw();
    return {};
}

}  // namespace berm
