#include "helpers/gateway/replay.hpp"

#include <array>

#include "helpers/gateway/keys.hpp"

namespace berm::gateway {
namespace {

constexpr std::size_t most_redirects = 100'000;

// These ask for a 304, a part or a compressed reply, which only their sender can use. Any other reply suits all.
constexpr std::array narrowing_headers{"if-none-match", "if-modified-since", "if-range", "range", "accept-encoding"};

std::string place_of(const WholeRequest& request) {
    return request.origin + std::string(request.head.path());
}

std::string route_of(const WholeRequest& request) {
    return fmt::format("{} {} {}", request.head.method, place_of(request), request.head.old_version);
}

bool only_fetches(const Request& request) {
    return request.method == "GET" || request.method == "HEAD";
}

// One path may be asked in several ways: git posts twice, npm has two forms of a package's list, and uv reads parts.
auto likeness(const WholeRequest& recorded, const WholeRequest& asked) {
    const auto shares = [&](const char* name) {
        return recorded.head.headers.all(name) == asked.head.headers.all(name);
    };
    return std::tuple{recorded.head.target == asked.head.target,
                      std::ranges::mismatch(recorded.body, asked.body).in1 - recorded.body.begin(), shares("accept"),
                      std::ranges::count_if(narrowing_headers, shares)};
}

}  // namespace

std::string recording_entry(WholeRequest request) {
    auto& headers = request.head.headers;
    std::erase_if(headers.fields, [](const Headers::Field& field) { return names_credential(field.first); });
    for (const char* name : {"cookie", "content-length", "transfer-encoding"}) headers.remove(name);
    if (!only_fetches(request.head)) headers.set("Content-Length", std::to_string(request.body.size()));
    return request.origin + "\n" + request.head.str() + request.body;
}

Result<std::vector<WholeRequest>> parse_recording(std::string_view text) {
    const auto damaged = fail("the recording of setup's requests is damaged. `berm gc --all` clears it");
    std::vector<WholeRequest> requests;
    while (!text.empty()) {
        const auto [origin, rest] = cut(text, '\n');
        const auto end = rest.find("\r\n\r\n");
        if (end == std::string_view::npos) return damaged;
        auto head = Request::parse(rest.substr(0, end + 4));
        text = rest.substr(end + 4);
        if (!head || head->body.kind != Framing::Kind::length || head->body.length > text.size()) return damaged;
        const auto body = text.substr(0, head->body.length);
        text.remove_prefix(body.size());
        requests.push_back({std::string(origin), std::move(*head), std::string(body)});
    }
    return requests;
}

Replayer::Replayer(std::vector<WholeRequest> recording) {
    for (auto& request : recording) {
        auto& choices = recorded_[route_of(request)];
        choices.sends_left += most_repeats;
        choices.requests.push_back(std::move(request));
    }
}

Result<WholeRequest> Replayer::replace(const WholeRequest& asked) {
    const bool is_signed = follows_signed_redirect(asked);
    const std::scoped_lock turn(changing_);
    const auto recorded = recorded_.find(route_of(asked));
    const auto redirect = only_fetches(asked.head) ? redirects_.find(place_of(asked)) : redirects_.end();
    if (recorded == recorded_.end() && redirect == redirects_.end()) return fail("{}", not_recorded);
    auto& choices = (is_signed || recorded == recorded_.end() ? redirect : recorded)->second;
    if (choices.sends_left == 0) return fail("{}", not_recorded);
    --choices.sends_left;

    auto sent =
        *std::ranges::max_element(choices.requests, {}, [&](const WholeRequest& one) { return likeness(one, asked); });
    sent.head.method = asked.head.method;  // a redirect serves both GET and HEAD
    for (const char* name : narrowing_headers) {
        if (sent.head.headers.all(name) != asked.head.headers.all(name)) sent.head.headers.remove(name);
    }
    return sent;
}

void Replayer::note_redirect(const WholeRequest& sent, const std::string& location) {
    const bool is_local = location.starts_with('/') && !location.starts_with("//");
    const auto whole = is_local ? sent.origin + location : location;
    const auto url = Url::parse(whole);
    if (!url || !only_fetches(sent.head)) return;
    const auto query = cut(cut(whole, '#').first, '?').second;
    WholeRequest next{Url{url->secure, url->endpoint}.str(), sent.head};
    next.head.target = fmt::format("{}{}{}", url->path.empty() ? "/" : url->path, query.empty() ? "" : "?", query);
    next.head.headers.set("Host", next.origin.substr(next.origin.find("//") + 2));
    const std::scoped_lock turn(changing_);
    if (redirects_.size() < most_redirects && Request::parse(next.head.str()))
        redirects_[place_of(next)] = {{next}, most_repeats};
}

bool Replayer::follows_signed_redirect(const WholeRequest& asked) {
    const std::scoped_lock turn(changing_);
    const auto found = redirects_.find(place_of(asked));
    return only_fetches(asked.head) && found != redirects_.end() &&
           !found->second.requests.front().head.query().empty();
}

}  // namespace berm::gateway
