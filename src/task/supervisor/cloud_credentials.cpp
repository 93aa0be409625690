#include "task/supervisor/cloud_credentials.hpp"

#include "agents/cloud_program.hpp"
#include "base/json.hpp"
#include "base/units.hpp"

namespace berm {
namespace {

constexpr Duration credentials_patience = std::chrono::minutes(1);

Failure no_credentials(const CloudAccess& access, std::string_view reason) {
    const char* login = access.cloud == Cloud::vertex ? "`gcloud auth application-default login`" : "`az login`";
    if (access.cloud == Cloud::bedrock)
        login = "`aws sso login`, export AWS_PROFILE to choose a profile, or export an access key outside of --env";
    return fail("`{}` gave no credentials: {}. Log in with {}", Path(access.command.front()).name(), reason, login);
}

CloudCredentials credentials_in(Cloud cloud, std::string_view printed) {
    if (cloud != Cloud::bedrock) return {.token = std::string(trim(printed))};
    const auto fields = parse_json(printed).value_or(Json());
    return {text_at(fields, "/AccessKeyId"), text_at(fields, "/SecretAccessKey"), text_at(fields, "/SessionToken")};
}

}  // namespace

Result<CredentialRequest> CredentialRequest::start(const CloudAccess& access) {
    return CredentialRequest(access, TRY(agents::start_cloud_program(access.command)));
}

Result<std::optional<CloudCredentials>> CredentialRequest::poll(Duration patience) {
    if (TRY(program_.read_more(static_cast<int>(patience.count()), {}))) {
        if (Clock::now() < began_ + credentials_patience) return std::nullopt;
        return no_credentials(access_, "it did not end within " + describe(credentials_patience));
    }
    const auto done = TRY(program_.finish());
    if (done.status != 0) return no_credentials(access_, last_lines(done.errors));
    auto credentials = credentials_in(access_.cloud, done.output);
    const auto whole = credentials.key_id + credentials.secret + credentials.token;
    if (!credentials.is_set() || inert(whole) != whole || contains(whole, ' '))
        return no_credentials(access_, "it printed something else");
    return credentials;
}

Result<CloudCredentials> CredentialRequest::finish() {
    while (true) {
        if (const auto credentials = TRY(poll(std::chrono::seconds(1)))) return *credentials;
    }
}

void CredentialRenewal::begin() {
    if (request_ || access_.command.empty()) return;
    auto started = CredentialRequest::start(access_);
    if (!started) {
        done_(Failure(started.error()));
        return;
    }
    request_.emplace(std::move(*started));
    look();
}

void CredentialRenewal::look() {
    const auto outcome = request_->poll({});
    if (outcome && !*outcome) {
        next_look_ = loop_.after(Duration(10), [this] { look(); });
        return;
    }
    request_.reset();
    done_(outcome ? Result<CloudCredentials>(**outcome) : Failure(outcome.error()));
}

}  // namespace berm
