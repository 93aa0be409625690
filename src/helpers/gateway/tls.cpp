#include "helpers/gateway/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <map>
#include <mutex>

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "helpers/gateway/upstream.hpp"

namespace berm::gateway {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::shared_ptr<X509>;
using Context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;
using Buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

constexpr std::string_view http_1_1 = "\x08http/1.1";
constexpr long day = 86400;
constexpr std::size_t most_cached_certificates = 256;

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

Certificate issue(const std::string& name, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key,
                  const std::vector<std::pair<int, std::string>>& extensions) {
    const Certificate made(X509_new(), X509_free);
    auto* certificate = made.get();
    if (certificate == nullptr || key == nullptr) return nullptr;
    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), std::stoull(random_hex(7), nullptr, 16) + 1);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -day);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * day);
    X509_set_pubkey(certificate, key);
    const auto common_name = name.substr(0, 64);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC, bytes_of(common_name), -1, -1,
                               0);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
    for (const auto& [kind, value] : extensions) {
        auto* extension = X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str());
        const bool added = extension != nullptr && X509_add_ext(certificate, extension, -1) == 1;
        X509_EXTENSION_free(extension);
        if (!added) return nullptr;
    }
    return X509_sign(certificate, issuer_key, EVP_sha256()) > 0 ? made : nullptr;
}

Context new_context(const SSL_METHOD* method) {
    Context context(SSL_CTX_new(method), SSL_CTX_free);
    if (!context) return context;
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    // HTTP says itself where a message ends, and many servers just hang up.
    SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context.get(),
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context.get(), 0);
    return context;
}

int choose_http_1_1(SSL* /*session*/, const unsigned char** chosen, unsigned char* length, const unsigned char* offered,
                    unsigned offered_length, void* /*unused*/) {
    const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, bytes_of(http_1_1),
                                              http_1_1.size(), offered, offered_length);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

void add_certificates(X509_STORE* store, std::string_view pem) {
    const Buffer text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
    while (auto* certificate = PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr)) {
        X509_STORE_add_cert(store, certificate);
        X509_free(certificate);
    }
    ERR_clear_error();
}

// Empty where the system has no such file.
std::string system_authorities(const std::string& name) {
    const auto file = ask_dialler(protocol::OpenAuthorities{name}, Fd(), std::chrono::seconds(10));
    return file ? read_all(file->get()).value_or("") : "";
}

// OpenSSL's look-up in a hashed folder, through the dialler. Parsing a whole bundle takes far longer than a handshake.
int find_authority(X509_LOOKUP* lookup, X509_LOOKUP_TYPE type, const X509_NAME* name, X509_OBJECT* found) {
    if (type != X509_LU_X509) return 0;
    auto* store = X509_LOOKUP_get_store(lookup);
    const auto hash = X509_NAME_hash_ex(name, nullptr, nullptr, nullptr);
    std::string pem;
    for (int twin = 0; !(pem = system_authorities(fmt::format("{:08x}.{}", hash, twin))).empty(); ++twin)
        add_certificates(store, pem);
    X509_STORE_lock(store);
    auto* certificate =
        X509_OBJECT_get0_X509(X509_OBJECT_retrieve_by_subject(X509_STORE_get0_objects(store), type, name));
    X509_STORE_unlock(store);
    if (certificate == nullptr || X509_OBJECT_set1_X509(found, certificate) != 1) return 0;
    X509_free(certificate);  // OpenSSL takes a reference of its own
    return 1;
}

Context client_context(const std::string& extra_certificates) {
    auto context = new_context(TLS_client_method());
    if (!context) return context;
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_alpn_protos(context.get(), bytes_of(http_1_1), http_1_1.size());
    static auto* const on_demand = X509_LOOKUP_meth_new("the dialler");
    X509_LOOKUP_meth_set_get_by_subject(on_demand, find_authority);
    auto* store = SSL_CTX_get_cert_store(context.get());
    if (X509_STORE_add_lookup(store, on_demand) == nullptr) return {nullptr, SSL_CTX_free};
    add_certificates(store, system_authorities(""));
    add_certificates(store, extra_certificates);
    return context;
}

}  // namespace

struct Tls::State {
    const HostNetwork& host;
    Key authority_key{nullptr, EVP_PKEY_free};
    Key server_key{nullptr, EVP_PKEY_free};
    Certificate authority;
    Context server{nullptr, SSL_CTX_free};

    std::mutex mutex;  // for the rest, which is made on first use
    Context client{nullptr, SSL_CTX_free};
    std::map<std::string, Certificate> issued;
};

Result<> Tls::read_system_settings() {
    return OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, nullptr) == 1 ? Result<>{} : fail("OpenSSL could not start");
}

Tls::Tls(const HostNetwork& host) : state_(std::make_unique<State>(host)) {}

Tls::~Tls() = default;

Result<> Tls::take_authority(const Authority& authority) {
    auto& state = *state_;
    const auto* key = bytes_of(authority.key);
    state.authority_key.reset(d2i_PrivateKey(EVP_PKEY_EC, nullptr, &key, std::ssize(authority.key)));
    const auto* certificate = bytes_of(authority.certificate);
    state.authority.reset(d2i_X509(nullptr, &certificate, std::ssize(authority.certificate)), X509_free);
    state.server_key.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
    state.server = new_context(TLS_server_method());
    if (!state.authority || !state.authority_key || !state.server_key || !state.server)
        return fail("OpenSSL could not take the task's certificate authority");
    SSL_CTX_set_alpn_select_cb(state.server.get(), choose_http_1_1, nullptr);
    return {};
}

SslSession Tls::session_as(const std::string& host) const {
    auto& state = *state_;
    if (!state.server) return nullptr;
    const std::scoped_lock turn(state.mutex);
    if (state.issued.size() >= most_cached_certificates) state.issued.clear();
    auto& certificate = state.issued[host];
    if (!certificate) {
        certificate = issue(host, state.server_key.get(), state.authority.get(), state.authority_key.get(),
                            {{NID_subject_alt_name, (IpAddress::parse(host) ? "IP:" : "DNS:") + host},
                             {NID_basic_constraints, "critical,CA:FALSE"},
                             {NID_key_usage, "critical,digitalSignature"},
                             {NID_ext_key_usage, "serverAuth"},
                             {NID_subject_key_identifier, "hash"},
                             {NID_authority_key_identifier, "keyid"}});
    }
    SslSession session(SSL_new(state.server.get()));
    if (!session || !certificate ||
        SSL_use_cert_and_key(session.get(), certificate.get(), state.server_key.get(), nullptr, 1) != 1)
        return nullptr;
    SSL_set_accept_state(session.get());
    return session;
}

SslSession Tls::session_to(const std::string& host) const {
    auto& state = *state_;
    const std::scoped_lock turn(state.mutex);
    if (!state.client) state.client = client_context(state.host.extra_certificates);
    SslSession session(state.client ? SSL_new(state.client.get()) : nullptr);
    if (!session) return nullptr;
    auto* const raw = session.get();
    const bool named = IpAddress::parse(host)
                           ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(raw), host.c_str()) == 1
                           : SSL_set1_host(raw, host.c_str()) == 1 && SSL_set_tlsext_host_name(raw, host.c_str()) == 1;
    SSL_set_connect_state(raw);
    return named ? std::move(session) : nullptr;
}

}  // namespace berm::gateway
