#pragma once

// Strict HTTP/1.1 messages. The gateway writes each anew from what it parsed, so no later reader finds another meaning.

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::gateway {

class Headers {
public:
    using Field = std::pair<std::string, std::string>;
    std::vector<Field> fields;

    // These take names in lower case.
    [[nodiscard]] Strings all(std::string_view name) const;
    [[nodiscard]] bool has(std::string_view name) const { return !all(name).empty(); }
    // The values joined, in lower case.
    [[nodiscard]] std::string lowered(std::string_view name) const { return lower_case(join(all(name), ",")); }
    [[nodiscard]] bool lists(std::string_view name, std::string_view token) const;
    void remove(std::string_view name);
    void set(std::string_view name, std::string value);
};

struct Framing {
    enum class Kind : std::uint8_t { length, chunked, until_close } kind{};
    std::uint64_t length = 0;

    [[nodiscard]] bool is_empty() const { return kind == Kind::length && length == 0; }
};

struct Request {
    std::string method;
    std::string target;
    bool old_version = false;  // HTTP/1.0
    Headers headers;
    Framing body;

    // Takes a head with its empty line.
    static Result<Request> parse(std::string_view head);
    [[nodiscard]] std::string str() const;
    [[nodiscard]] std::string_view path() const { return cut(target, '?').first; }
    [[nodiscard]] std::string_view query() const { return cut(target, '?').second; }
};

struct Response {
    unsigned status = 0;
    std::string reason;
    bool old_version = false;
    Headers headers;
    Framing body;

    static Result<Response> parse(std::string_view head, std::string_view request_method);
    [[nodiscard]] std::string str() const;
};

// Checks a whole body, and returns what to send in its place.
using BodyCheck = std::function<Result<std::string>(std::string)>;

// What a filter wants done with a request that it has not refused.
struct Screening {
    BodyCheck request_body;  // without one, the body streams
    std::size_t longest_request_body = 0;
    BodyCheck reply_body;
};

// Takes the line without its CRLF.
Result<std::uint64_t> parse_chunk_size(std::string_view line);

}  // namespace berm::gateway
