#include "base/hosts.hpp"

#include "base/address.hpp"

namespace berm {

Result<std::string> normal_host(std::string_view text) {
    auto name = lower_case(text);
    if (const auto address = IpAddress::parse(name)) return address->str();
    if (name.ends_with('.')) name.pop_back();
    const auto labels = split(name, '.');
    const auto is_label = [](std::string_view label) {
        return label.size() <= 63 && !label.starts_with('-') &&
               label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
    };
    if (name.size() > 253 || std::ssize(labels) != 1 + std::ranges::count(name, '.') ||
        !std::ranges::all_of(labels, is_label)) {
        return fail("'{}' is not a host name. Give one like example.com; an international name goes in its xn-- form",
                    text.substr(0, 100));
    }
    // Resolvers read 2130706433, 0x7f.1 and 127.1 as addresses.
    if (labels.back().find_first_not_of("0123456789") == std::string_view::npos || labels.back().starts_with("0x")) {
        return fail("'{}' is an address in an unusual spelling. Give its four decimal parts", text);
    }
    return name;
}

std::string Endpoint::str() const {
    return fmt::format("{}:{}", contains(host, ':') ? "[" + host + "]" : host, static_cast<unsigned>(port));
}

Result<Url> Url::parse(std::string_view text) {
    const auto bad = fail("it is not an address like http://HOST:PORT");
    const auto scheme_end = text.find("://");
    const auto scheme = lower_case(text.substr(0, scheme_end));
    if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https")) return bad;
    Url url{.secure = scheme == "https"};
    text.remove_prefix(scheme_end + 3);
    if (const auto at = text.substr(0, text.find('/')).rfind('@'); at != std::string_view::npos) {
        url.credentials = text.substr(0, at);
        text.remove_prefix(at + 1);
    }
    text = text.substr(0, text.find_first_of("?#"));
    const auto authority = cut(text, '/').first;
    const auto pattern = HostPattern::parse(authority);
    url.path = text.substr(authority.size());
    if (!pattern || pattern->host.starts_with('*') || inert(url.path) != url.path || contains(url.path, ' '))
        return bad;
    url.endpoint = {pattern->host, url.secure ? https_port : http_port};
    if (!pattern->ports.empty()) url.endpoint.port = pattern->ports.front();
    return url;
}

std::string Url::str() const {
    auto authority = endpoint.str();
    if (endpoint.port == (secure ? https_port : http_port)) authority.erase(authority.rfind(':'));
    return fmt::format("{}://{}{}", secure ? "https" : "http", authority, path);
}

Result<HostPattern> HostPattern::parse(std::string_view text) {
    if (contains(text, '/'))
        return fail("give a host, such as example.com or example.com:8080, and not a URL or a range");
    HostPattern pattern;
    const auto colon = text.rfind(':');
    if (colon != std::string_view::npos && (text.find(':') == colon || text.substr(0, colon).ends_with(']'))) {
        pattern.ports.push_back(TRY(parse_port(text.substr(colon + 1))));
        text = text.substr(0, colon);
    }
    if (text.starts_with('[') && text.ends_with(']') && contains(text, ':')) text = text.substr(1, text.size() - 2);
    const bool wildcard = text.starts_with("*.");
    if (wildcard) text.remove_prefix(2);
    if (contains(text, '*')) return fail("a wildcard stands only in front of a domain, as in *.example.com");
    pattern.host = TRY(normal_host(text));
    if (wildcard && IpAddress::parse(pattern.host)) return fail("an address takes no wildcard");
    if (wildcard) pattern.host.insert(0, "*.");
    return pattern;
}

bool HostPattern::matches_host(std::string_view name) const {
    return host.starts_with('*') ? name.ends_with(std::string_view(host).substr(1)) : name == host;
}

bool HostPattern::matches(const Endpoint& endpoint) const {
    return matches_host(endpoint.host) && (ports.empty() || contains(ports, endpoint.port));
}

}  // namespace berm
