#include "helpers/gateway/http.hpp"

#include <cctype>
#include <charconv>

namespace berm::gateway {
namespace {

constexpr std::size_t most_fields = 200;
constexpr std::uint64_t longest_body = 1ULL << 56U;

bool is_token(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               contains(std::string_view("!#$%&'*+-.^_`|~"), letter);
    });
}

bool has_control(std::string_view text) {
    return std::ranges::any_of(text,
                               [](unsigned char letter) { return (letter < ' ' && letter != '\t') || letter == 0x7f; });
}

struct Head {
    std::string_view first_line;
    Headers headers;
};

Result<Head> parse_head(std::string_view text) {
    if (!text.ends_with("\r\n\r\n")) return fail("its lines must end in CRLF");
    Head head;
    for (text.remove_suffix(2); !text.empty();) {
        const auto line = text.substr(0, text.find("\r\n"));
        text.remove_prefix(line.size() + 2);
        if (line.empty() || has_control(line)) return fail("its head has an empty line or a control character");
        if (head.first_line.empty()) {
            head.first_line = line;
            continue;
        }
        const auto [name, value] = cut(line, ':');
        if (!is_token(name) || name.size() == line.size()) return fail("a header is malformed");
        if (head.headers.fields.size() == most_fields) return fail("it has more than {} headers", most_fields);
        head.headers.fields.emplace_back(name, trim(value));
    }
    return head;
}

Result<Framing> framing_of(const Headers& headers, bool old_version, Framing otherwise) {
    const auto ambiguous = fail("the length of its body is ambiguous");
    const auto lengths = headers.all("content-length");
    if (headers.has("transfer-encoding")) {
        if (headers.lowered("transfer-encoding") != "chunked" || !lengths.empty() || old_version) return ambiguous;
        return Framing{Framing::Kind::chunked};
    }
    if (lengths.empty()) return otherwise;
    const auto length = parse_unsigned(lengths.front());
    if (lengths.size() > 1 || !length || *length > longest_body) return ambiguous;
    return Framing{Framing::Kind::length, *length};
}

Result<bool> is_old_version(std::string_view version) {
    if (version != "HTTP/1.1" && version != "HTTP/1.0") return fail("it is not HTTP/1.1");
    return version == "HTTP/1.0";
}

std::string write_head(std::string first_line, const Headers& headers) {
    for (const auto& [name, value] : headers.fields) first_line += fmt::format("\r\n{}: {}", name, value);
    return first_line + "\r\n\r\n";
}

}  // namespace

Strings Headers::all(std::string_view name) const {
    Strings values;
    for (const auto& field : fields) {
        if (field.first.size() == name.size() && lower_case(field.first) == name) values.push_back(field.second);
    }
    return values;
}

bool Headers::lists(std::string_view name, std::string_view token) const {
    const auto values = lowered(name);
    return std::ranges::any_of(split(values, ','), [&](std::string_view item) { return trim(item) == token; });
}

void Headers::remove(std::string_view name) {
    std::erase_if(fields, [&](const Field& field) { return lower_case(field.first) == name; });
}

void Headers::set(std::string_view name, std::string value) {
    remove(lower_case(name));
    fields.emplace_back(name, std::move(value));
}

Result<Request> Request::parse(std::string_view head) {
    auto parsed = TRY(parse_head(head));
    const auto [method, rest] = cut(parsed.first_line, ' ');
    const auto [target, version] = cut(rest, ' ');
    Request request{std::string(method), std::string(target), TRY(is_old_version(version)), std::move(parsed.headers)};
    // A whole URL, or CONNECT, would name a second host.
    if (!is_token(method) || method == "CONNECT" || !target.starts_with('/') ||
        target.find_first_of("\t#") != std::string_view::npos) {
        return fail("its first line must be a method and a path");
    }
    const auto hosts = request.headers.all("host").size();
    if (hosts > 1 || (hosts == 0 && !request.old_version)) return fail("it must have one Host header");
    request.body = TRY(framing_of(request.headers, request.old_version, {}));
    return request;
}

std::string Request::str() const {
    return write_head(fmt::format("{} {} HTTP/1.{}", method, target, old_version ? 0 : 1), headers);
}

Result<Response> Response::parse(std::string_view head, std::string_view request_method) {
    auto parsed = TRY(parse_head(head));
    const auto [version, rest] = cut(parsed.first_line, ' ');
    const auto [code, reason] = cut(rest, ' ');
    const auto status = parse_unsigned(code).value_or(0);
    if (code.size() != 3 || status < 100) return fail("its status is malformed");
    Response response{static_cast<unsigned>(status), std::string(reason), TRY(is_old_version(version)),
                      std::move(parsed.headers)};
    if (request_method != "HEAD" && status >= 200 && status != 204 && status != 304)
        response.body = TRY(framing_of(response.headers, response.old_version, {Framing::Kind::until_close}));
    return response;
}

std::string Response::str() const {
    return write_head(fmt::format("HTTP/1.{} {} {}", old_version ? 0 : 1, status, reason), headers);
}

Result<std::uint64_t> parse_chunk_size(std::string_view line) {
    const auto digits = cut(line, ';').first;
    std::uint64_t size = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size, 16);
    if (error != std::errc{} || end != digits.end() || size > longest_body || has_control(line))
        return fail("a chunk's size is malformed");
    return size;
}

}  // namespace berm::gateway
