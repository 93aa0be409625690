#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/encoding.hpp"
#include "fixtures.hpp"
#include "helpers/gateway/downloads.hpp"
#include "helpers/gateway/first_bytes.hpp"
#include "helpers/gateway/http_io.hpp"
#include "helpers/gateway/keys.hpp"
#include "helpers/gateway/model.hpp"
#include "target.hpp"

namespace berm::fuzz {
namespace {

using gateway::Request;

// The name in a hello, as a server reads it. Nothing if that refuses the hello first.
std::optional<std::string> name_that_openssl_reads(std::string_view bytes) {
    static const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                           SSL_CTX_free);
    std::optional<std::string> name;
    const auto on_hello = [](SSL* session, int* /*alert*/, void* found) {
        constexpr std::size_t lengths_and_kind = 5;
        const unsigned char* extension = nullptr;
        std::size_t size = 0;
        auto& text = static_cast<std::optional<std::string>*>(found)->emplace();
        if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &extension, &size) == 1)
            text.assign(extension + std::min(size, lengths_and_kind), extension + size);
        return SSL_CLIENT_HELLO_ERROR;
    };
    SSL_CTX_set_client_hello_cb(context.get(), on_hello, &name);
    const gateway::SslSession session(SSL_new(context.get()));
    SSL_set_bio(session.get(), BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), BIO_new(BIO_s_null()));
    SSL_accept(session.get());
    ERR_clear_error();
    return name;
}

bool check_tls_hello(std::string_view input) {
    using Speaks = gateway::Opening::Speaks;
    const auto opening = gateway::read_opening(input);
    if (!opening || opening->speaks != Speaks::tls) return opening && opening->speaks == Speaks::http;
    require(name_that_openssl_reads(input).value_or(opening->server_name) == opening->server_name,
            "a server reads the same name");
    std::string seen;
    for (const auto piece : pieces_of(input)) {
        const auto early = gateway::read_opening(seen += piece).value();
        if (early.speaks == Speaks::not_known_yet) continue;
        require(early.speaks == Speaks::tls && early.server_name == opening->server_name, "cuts change nothing");
        break;
    }
    return true;
}

std::string hello_in_records_of(std::size_t size) {
    using namespace std::string_literals;
    const auto hello = "\1\0\0\x40\3\3"s + std::string(32, 'r') + "\0\0\2\x13\1\1\0"s +  // one cipher, no compression
                       "\0\x15\0\x17\0\2xy\0\0\0\x0b\0\x09\0\0\6a.test"s;                // two extensions
    std::string records;
    for (std::size_t at = 0; at < hello.size(); at += size)
        records += "\x16\3\1\0"s + static_cast<char>(hello.substr(at, size).size()) + hello.substr(at, size);
    return records;
}

void require_plain_head(const std::string& head) {
    require(head.find("\r\n\r\n") == head.size() - 4, "a head ends once");
    for (const auto line : split(head, '\n'))
        require(line.find('\r') == line.size() - 1 && !contains(line, '\0'), "a line ends once, in CRLF");
}

template <class Head>
void require_same_meaning(const Head& parsed, const Result<Head>& again) {
    require_plain_head(parsed.str());
    require(again && again->str() == parsed.str() && again->headers.fields == parsed.headers.fields &&
                again->body.kind == parsed.body.kind && again->body.length == parsed.body.length,
            "a head means the same once written anew");
}

bool check_http_head(std::string_view input) {
    const auto request = Request::parse(input);
    if (request) {
        require_same_meaning(*request, Request::parse(request->str()));
        const auto& headers = request->headers;
        require(headers.all("content-length").size() + headers.all("transfer-encoding").size() <= 1 &&
                    headers.all("host").size() <= 1 && request->target.starts_with('/'),
                "a request has one length and one host");
    }
    const auto response = gateway::Response::parse(input, "GET");
    if (response) require_same_meaning(*response, gateway::Response::parse(response->str(), "GET"));
    return request || response;
}

// Each request that comes whole, as the gateway passes it on. The first read ends after `first_read` bytes.
std::string forwarded(std::string_view stream, std::size_t first_read) {
    gateway::Control control;
    Peer task(stream.substr(first_read));
    Peer server("");
    gateway::Channel from(std::move(task.near), control);
    gateway::Channel to(std::move(server.near), control);
    from.put_back(stream.substr(0, first_read));
    std::string sent;
    while (const auto request = Request::parse(gateway::read_head(from, gateway::never).value_or(""))) {
        const auto body = gateway::read_whole_body(from, request->body, gateway::never, stream.size());
        if (!body) break;
        from.put_back(*body);
        const bool chunked = request->body.kind == gateway::Framing::Kind::chunked;
        require(gateway::forward_body(from, {.length = body->size()}, to, chunked).has_value(), "a body is passed on");
        sent += request->str() + server.heard();
    }
    return sent;
}

bool check_http_stream(std::string_view input) {
    if (input.empty()) return false;
    const auto stream = input.substr(1);
    const auto sent = forwarded(stream, 0);
    require(forwarded(stream, static_cast<unsigned char>(input[0]) % (stream.size() + 1)) == sent,
            "cuts change nothing");
    require(forwarded(sent, 0) == sent, "the next reader finds the same requests");
    return !sent.empty();
}

// The body is all that follows the head.
std::pair<Result<Request>, std::string> request_in(std::string_view input) {
    const auto head = input.substr(0, input.find("\r\n\r\n") + 4);
    return {Request::parse(head), std::string(input.substr(head.size()))};
}

bool check_download(std::string_view input) {
    auto [request, body] = request_in(input);
    if (!request) return false;
    const bool is_packed = request->headers.has("content-encoding");
    const auto screening = gateway::screen_download(*request, {"**/audits", "/api/*/info"});
    if (!screening) return false;
    require_plain_head(request->str());
    require(!request->headers.has("upgrade"), "a connection stays HTTP");
    if (!screening->request_body) {
        require((request->method == "GET" || request->method == "HEAD") && request->body.is_empty(),
                "only a read passes unchecked");
        return true;
    }
    require(request->method == "POST" && !contains(request->target, '?'), "only a plain POST has a body");
    const auto sent =
        screening->request_body(is_packed && !body.starts_with('\x1f') ? compressed(body, Wrapper::gzip) : body);
    if (!sent) return false;
    require(gateway::screen_download(*request, {"**/audits", "/api/*/info"}).value().request_body(*sent) == *sent,
            "what passes would pass unchanged");
    if (request->path().ends_with("/objects/batch"))
        require(text_at(parse_json(*sent).value(), "/operation") == "download", "an LFS batch is a download");
    return true;
}

bool check_model_request(std::string_view input) {
    static const std::string model = "own";
    const auto is_own = [](const Json& name) { return name == "own" || name == "own:latest"; };
    auto [request, body] = request_in(input);
    if (!request) return false;
    const auto screening = gateway::screen_model_request(*request, model);
    if (!screening) return false;
    require(!contains(request->target, '?') && !request->headers.has("upgrade"), "only the route is passed on");
    require(screening->request_body || request->body.is_empty(), "no body passes unchecked");
    if (screening->reply_body) {
        const auto listing = parse_json(screening->reply_body(body).value()).value_or(Json());
        for (const auto& entry : array_at(listing, "/data"))
            require(gateway::describes_model(entry, model), "a listing has no other model");
    }
    if (!screening->request_body) return true;
    const auto sent = screening->request_body(body);
    if (!sent) return false;
    const auto again = parse_json(*sent);
    require(again && screening->request_body(*sent), "what passes is JSON, and would pass again");
    require(is_own(again->at("model")), "the model is the task's");
    for (const auto& field : again->as_object()) {
        const auto key = lower_case(field.key());
        require((key != "model" && key != "name") || field.value() == "" || is_own(field.value()),
                "no spelling of the key names another model");
    }
    return true;
}

std::string scrubbed(gateway::Scrubber scrubber, const std::vector<std::string_view>& pieces) {
    std::string out;
    for (const auto piece : pieces) out += scrubber.pass(piece);
    return out + scrubber.pass({});
}

bool check_keys(std::string_view input) {
    // No input has this, since no head has a control character.
    const std::string key = "real\1key";
    auto request = Request::parse(input);
    if (!request) return false;
    const std::string path(request->path());
    auto scrubber = gateway::put_in_keys(*request, {{"KEY", {}, "stand-in", key, {"/v1"}}}, true);
    if (!scrubber) return false;
    require(request->path() == path && Path("/v1").contains(Path(percent_decoded(path)).normal()),
            "a key goes only to its own paths");
    require(!request->headers.has("cookie") && request->headers.lowered("accept-encoding") == "identity",
            "no session goes out, and the reply can be searched");
    for (const auto& value : request->headers.all("authorization"))
        require(value.empty() || value.ends_with(key) || value.starts_with("Basic "), "no foreign key goes out");
    const auto echoed = scrubbed(*scrubber, {request->str()});
    require(!has_text(echoed, key), "an echo of the request has no key");
    return true;
}

bool check_scrubber(std::string_view input) {
    // A stand-in of which no key can be made.
    const std::string stand_in(1, part_separator);
    const auto [key, before, after] = parts_of<3>(input);
    if (key.empty()) return false;
    gateway::Scrubber scrubber;
    scrubber.add_with_base64(key, stand_in);
    for (const auto& spelling : {key, percent_encoded(key), to_base64(key)}) {
        const auto text = join({before, spelling, after}, "");
        const auto out = scrubbed(scrubber, {text});
        require(!has_text(out, key) && has_text(out, stand_in), "a key is taken out");
        require(scrubbed(scrubber, pieces_of(text)) == out, "cuts change nothing");
    }
    scrubber.keep_lengths();
    require(scrubbed(scrubber, pieces_of(input)).size() == input.size(), "lengths can be kept");
    return true;
}

std::string post_to(std::string_view path, std::string_view fields, std::string_view body) {
    return fmt::format("POST {} HTTP/1.1\r\nHost: a\r\n{}\r\n{}", path, fields, body);
}

Strings download_seeds() {
    const auto fetch = "0011command=fetch00010032want " + std::string(40, 'a') + "\n0009done\n0000";
    const std::string git_type = "Content-Type: application/x-git-upload-pack-request\r\n";
    return {"GET /a?b=%63;_m=1 HTTP/1.1\r\nHost: a\r\nX-Mode: 1\r\nUpgrade: h2c\r\n\r\n",
            post_to("/r/git-upload-pack", git_type, fetch),
            post_to("/r/git-upload-pack", git_type + "Content-Encoding: gzip\r\n", fetch),
            post_to("/r/objects/batch", "Content-Type: application/vnd.git-lfs+json\r\n",
                    R"({"operation":"download","objects":[{"size":1,"oid":")" + std::string(64, 'b') + R"("}]})"),
            post_to("/-/v1/audits", "", "{}")};
}

}  // namespace

Targets gateway_targets() {
    const std::string chunked = "POST /a?b HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";
    const std::string sized = "PUT / HTTP/1.0\r\nContent-Length: 3\r\nA:\tb \r\n\r\n";
    return {
        {"tls-hello", check_tls_hello, {hello_in_records_of(100), hello_in_records_of(30), "\r\nGET / HTTP/1.1\r\n"}},
        {"http-head", check_http_head, {chunked, sized, "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n"}},
        {"http-stream",
         check_http_stream,
         {"P" + chunked + "3;x=y\r\nabc\r\n1\r\nd\r\n0\r\nSum: 1\r\n\r\n" + sized + "abc"}},
        {"download", check_download, download_seeds()},
        {"model",
         check_model_request,
         {post_to(
              "/v1/chat/completions?model=x", "",
              R"({"model":"own","id_slot":1,"top_p":0.5e1,"tools":[{"type":"web_search"},{"parameters":{"url":"x"}}],)"
              R"("messages":[{"image_url":{"url":"data:a"}}]})"),
          post_to("/api/show", "", R"({"name":"own:latest"})"),
          "GET /v1/models HTTP/1.1\r\nHost: a\r\n\r\n{\"data\":[{\"id\":\"own\"},{\"id\":\"other\"}]}"}},
        {"keys",
         check_keys,
         {post_to("/v1/a?key=stand-in&page_token=1;b", "Authorization: Bearer stand-in\r\nCookie: a\r\n", ""),
          post_to("/v1", "X-Api-Key: stand-in\r\nAuthorization: Basic " + to_base64("me:stand-in") + "\r\n", "")}},
        {"scrubber", check_scrubber, {of_parts({"sk-a/b+c", R"(sk-a\/b\u002bc sk-)", "%2Fsk-a%2fb+c"})}},
    };
}

}  // namespace berm::fuzz
