#include "task/supervisor/gateway_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "planner/certificates.hpp"
#include "planner/network_options.hpp"
#include "task/supervisor/cloud_credentials.hpp"

namespace berm {
namespace {

protocol::SetUpDialler rules_for_dialler(const GatewayPlan& plan) {
    protocol::SetUpDialler wanted{.rules = plan.rules,
                                  .host = {plan.host.http_proxy, plan.host.https_proxy, plan.host.no_proxy}};
    wanted.host.http_proxy.credentials = wanted.host.https_proxy.credentials = "";
    const auto allow = [&](const Url& server, Permit permit) {
        if (server.is_set())
            wanted.own_servers.rules.push_back({{server.endpoint.host, {server.endpoint.port}}, permit});
    };
    allow(plan.model.server, Permit::private_addresses);
    for (const auto& secret : plan.secrets) allow(secret.renewal.token_url, Permit::everything);
    return wanted;
}

}  // namespace

Result<Gateway> Gateway::make() {
    Gateway gateway;
    gateway.sockets_ = TRY(make_socket_pair(SOCK_SEQPACKET));
    return gateway;
}

Result<> Gateway::launch(const Plan& plan, const NetworkRules& rules) {
    constexpr Duration patience = std::chrono::seconds(30);
    auto told = plan.gateway;
    told.rules = rules;
    told.host = TRY(find_host_network());
    if (!told.cloud.command.empty()) told.cloud.credentials = TRY(TRY(CredentialRequest::start(told.cloud)).finish());
    const auto login = TRY(open_file(plan.login_file.empty() ? "/dev/null" : plan.login_file, O_RDWR));
    const auto between = TRY(make_socket_pair(SOCK_SEQPACKET));
    const auto open_or_null = [](const Path& file, int flags) {
        return file.empty() ? open_file("/dev/null", O_RDWR) : open_file(file, flags | O_CREAT);
    };
    const auto ledger = TRY(open_or_null(plan.meter_files.ledger, O_RDWR));
    const auto shared_ledger = TRY(open_or_null(plan.meter_files.shared_ledger, O_RDWR));
    const auto transcript = TRY(open_or_null(plan.meter_files.transcript, O_WRONLY | O_APPEND));
    auto gateway = TRY(Helper<protocol::GatewayLink>::start(
        "berm-gateway", patience,
        {arrivals().get(), login.get(), between.first.get(), ledger.get(), shared_ledger.get(), transcript.get()}));
    dialler_.emplace(TRY(Helper<protocol::DiallerLink>::start("berm-dialler", patience, {between.second.get()})));
    gateway_.emplace(std::move(gateway));
    sockets_.first.close();
    dialler_->link.send(rules_for_dialler(told));
    told.host.extra_certificates = host_extra_certificates(plan);
    // The gateway reads its keys only once it has confined itself.
    gateway_->link.send(protocol::SetUpGateway{std::move(told)});
    return {};
}

Result<> Gateway::await_ready() {
    TRY(dialler_->expect<protocol::Ready>());
    TRY(gateway_->expect<protocol::GatewayReady>());
    return {};
}

void Gateway::change_rules(const NetworkRules& rules) const {
    if (!is_launched()) return;
    // A dialler that does not take the new rules would go on under the old ones.
    if (!dialler_->send(protocol::NewRules{rules})) dialler_->process.kill();
    gateway_->link.send(protocol::NewRules{rules});
}

void Gateway::end() {
    sockets_.first.close();
    if (!is_launched()) return;
    dialler_->link.close({"the task has ended"});
    gateway_->process.kill();
    dialler_->process.kill();
}

std::vector<HelperProcess> Gateway::disown() {
    std::vector<HelperProcess> helpers;
    if (!is_launched()) return helpers;
    helpers.push_back(std::move(gateway_->process));
    helpers.push_back(std::move(dialler_->process));
    for (auto& helper : helpers) helper.disown();
    return helpers;
}

Result<protocol::ModelFacts> examine_model(const LocalModel& model, const protocol::ExamineModel& wanted) {
    auto gateway = TRY(Gateway::make());
    TRY(gateway.launch({.gateway = {.model = model}}, {}));
    TRY(gateway.await_ready());
    gateway.link().send(wanted);
    return gateway.link().expect<protocol::ModelFacts>(protocol::for_ever);
}

}  // namespace berm
