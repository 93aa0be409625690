#pragma once

#include <cstdint>

#include "base/result.hpp"
#include "base/text.hpp"

// HTTP/1.1, strictly. The gateway writes every message anew from what it parsed, so the next reader cannot find another
// meaning in it.
namespace berm::gateway {

constexpr std::size_t longest_head = 32768;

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

// Takes the line without its CRLF.
Result<std::uint64_t> parse_chunk_size(std::string_view line);

}  // namespace berm::gateway
