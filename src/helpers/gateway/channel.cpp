#include "helpers/gateway/channel.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/sockets.hpp"

namespace berm::gateway {
namespace {

// Without a buffer, each record of 16K takes two reads. OpenSSL's own read-ahead moves all the rest after each record.
BIO* buffered_reader_of(const Fd& socket) {
    BIO* buffer = BIO_new(BIO_f_buffer());
    BIO_set_read_buffer_size(buffer, 65536);
    return BIO_push(buffer, BIO_new_socket(socket.get(), BIO_NOCLOSE));
}

}  // namespace

Failure revoked() {
    return Failure(Error{"it was revoked", ECANCELED});
}

void Control::cancel() {
    cancelled = true;
    eventfd_write(signal.get(), 1);
}

void FreeSsl::operator()(ssl_st* session) const {
    SSL_free(session);
}

Result<bool> Channel::tls_would_block(int returned) {
    const int error = SSL_get_error(tls_.get(), returned);
    awaited_ = error == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return true;
    if (error == SSL_ERROR_ZERO_RETURN) return false;
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    if (const auto verdict = SSL_get_verify_result(tls_.get()); verdict != X509_V_OK)
        return fail("its certificate is not trusted ({})", X509_verify_cert_error_string(verdict));
    return fail("TLS failed ({})", reason != nullptr ? reason : "the connection was lost");
}

Result<> Channel::start_tls(SslSession session, Deadline deadline) {
    if (!session) return fail("TLS could not be started");
    tls_ = std::move(session);
    SSL_set_wfd(tls_.get(), socket_.get());
    BIO* earlier = BIO_new(BIO_s_mem());
    BIO_write(earlier, unread_.data(), static_cast<int>(unread_.size()));
    unread_.clear();
    SSL_set0_rbio(tls_.get(), earlier);
    while (true) {
        const int returned = SSL_do_handshake(tls_.get());
        const bool blocked = returned != 1 && TRY(tls_would_block(returned));
        if (earlier != nullptr && BIO_pending(earlier) == 0) {
            earlier = nullptr;
            SSL_set0_rbio(tls_.get(), buffered_reader_of(socket_));
        }
        if (returned == 1 && earlier == nullptr) return {};
        if (!blocked) return fail("TLS failed (the handshake was cut short)");
        TRY(wait(awaited_, deadline));
    }
}

Result<std::optional<std::string>> Channel::try_read(std::size_t most) {
    if (control_->cancelled) return revoked();
    if (!unread_.empty()) {
        auto bytes = unread_.substr(0, most);
        unread_ = unread_.substr(bytes.size());
        return std::optional(std::move(bytes));
    }
    const auto owned = make_read_buffer();
    auto& buffer = *owned;
    most = std::min(most, buffer.size());
    if (!tls_) {
        const auto count = recv(socket_.get(), buffer.data(), most, 0);
        awaited_ = POLLIN;
        if (count < 0 && errno == EAGAIN) return std::nullopt;
        TRY(check(count, "read"));
        return std::optional(std::string(buffer.data(), count));
    }
    // Several records at a time, so that what is passed on needs fewer writes.
    std::size_t filled = 0;
    int returned = 1;
    while (returned == 1 && filled < most) {
        std::size_t count = 0;
        returned = SSL_read_ex(tls_.get(), &buffer[filled], most - filled, &count);
        filled += count;
    }
    const auto blocked = returned == 1 ? Result<bool>(false) : tls_would_block(returned);
    if (filled == 0 && !blocked) return Failure(blocked.error());
    if (filled == 0 && *blocked) return std::nullopt;
    return std::optional(std::string(buffer.data(), filled));
}

Result<std::size_t> Channel::try_write(std::string_view bytes) {
    if (control_->cancelled) return revoked();
    if (!tls_) {
        const auto count = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        awaited_ = POLLOUT;
        if (count < 0 && errno != EAGAIN) return system_failure("write");
        return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    std::size_t count = 0;
    const int returned = SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &count);
    if (returned != 1 && !TRY(tls_would_block(returned))) return fail("the connection was closed");
    return count;
}

bool Channel::has_peer_hung_up() const {
    return wait_for(socket_.get(), POLLRDHUP, 0);
}

Result<> Channel::wait(short events, Deadline deadline) {
    if (longest_silence_ != Duration{}) deadline = std::min(deadline, Clock::now() + longest_silence_);
    std::array<pollfd, 3> watched{
        {{socket_.get(), events, 0}, {control_->signal.get(), POLLIN, 0}, {companion_, POLLRDHUP, 0}}};
    const auto left =
        deadline == never ? -1 : std::max<long>(std::chrono::ceil<Duration>(deadline - Clock::now()).count(), 0);
    int ready = poll(watched.data(), watched.size(), static_cast<int>(left));
    if (ready == 1 && watched[2].revents != 0)
        ready = poll(watched.data(), 2,
                     static_cast<int>(left < 0 ? patience_alone_.count() : std::min(left, patience_alone_.count())));
    if (ready == 0) return Failure(Error{"it took too long", ETIMEDOUT});
    if (watched[1].revents != 0) return revoked();
    return {};
}

Result<std::string> Channel::read(Deadline deadline, std::size_t most) {
    while (true) {
        if (auto bytes = TRY(try_read(most))) return std::move(*bytes);
        TRY(wait(awaited_, deadline));
    }
}

Result<> Channel::write(std::string_view bytes, Deadline deadline) {
    // OpenSSL sends each record by itself, and each would then wake the reader.
    const bool has_many_records = tls_ && bytes.size() > SSL3_RT_MAX_PLAIN_LENGTH;
    const auto hold_back = [&](int is_held) {
        if (has_many_records) setsockopt(socket_.get(), IPPROTO_TCP, TCP_CORK, &is_held, sizeof is_held);
    };
    hold_back(1);
    while (!bytes.empty()) {
        const auto count = TRY(try_write(bytes));
        bytes.remove_prefix(count);
        if (count != 0) continue;
        hold_back(0);
        TRY(wait(awaited_, deadline));
    }
    hold_back(0);
    return {};
}

void Channel::finish_writing() {
    if (aborted_) return;
    if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
    ERR_clear_error();
    shutdown(socket_.get(), SHUT_WR);
}

void Channel::finish_and_drain() {
    finish_writing();
    const auto deadline = Clock::now() + std::chrono::seconds(2);
    while (Clock::now() < deadline && !read(deadline).value_or("").empty()) {
    }
}

void Channel::abort() {
    aborted_ = true;
    reset_on_close(socket_);
}

}  // namespace berm::gateway
