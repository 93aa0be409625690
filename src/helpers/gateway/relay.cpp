#include "helpers/gateway/relay.hpp"

#include <fcntl.h>
#include <poll.h>

#include <limits>
#include <mutex>
#include <thread>

namespace berm::gateway {
namespace {

constexpr std::size_t pipe_size = std::size_t{1} << 20U;
// A read this large means that more is coming.
constexpr std::size_t bulk = 16384;
// A download that is woken for every TLS record spends more on waking than on moving bytes.
constexpr std::size_t worthwhile = pipe_size;
constexpr auto gathering_time = std::chrono::microseconds(700);
constexpr auto unbounded = std::numeric_limits<std::uint64_t>::max();

// Pipes are lent only while bytes are in them. The kernel limits a user's pipe memory in all, and past that limit
// every program of theirs gets tiny pipes.
class PipePool {
public:
    std::optional<Pipe> borrow() {
        const std::scoped_lock turn(mutex_);
        if (lent_ == most_lent) return std::nullopt;
        if (spare_.empty()) {
            auto made = make_pipe();
            if (!made) return std::nullopt;
            fcntl(made->writer.get(), F_SETPIPE_SZ, pipe_size);
            spare_.push_back(std::move(*made));
        }
        ++lent_;
        auto pipe = std::move(spare_.back());
        spare_.pop_back();
        return pipe;
    }

    void take_back(Pipe pipe, bool empty) {
        const std::scoped_lock turn(mutex_);
        --lent_;
        if (empty && spare_.size() < most_spare) spare_.push_back(std::move(pipe));
    }

private:
    static constexpr std::size_t most_lent = 8;
    static constexpr std::size_t most_spare = 1;
    std::mutex mutex_;
    std::vector<Pipe> spare_;
    std::size_t lent_ = 0;
};

PipePool& pipes() {
    static PipePool pool;
    return pool;
}

// One direction of a relay.
class Flow {
public:
    Flow(Channel& from, Channel& to, std::uint64_t count, Rewrite rewrite)
        : from_(from), to_(to), left_(count), rewrite_(std::move(rewrite)) {}
    Flow(const Flow&) = delete;
    Flow& operator=(const Flow&) = delete;
    ~Flow() { return_pipe(); }

    [[nodiscard]] bool is_done() const { return left_ == 0 && waiting_.empty() && piped_ == 0; }
    [[nodiscard]] const pollfd& blocked_on() const { return blocked_on_; }

    // False where the flow would block.
    Result<bool> step() {
        blocked_on_ = {-1, 0, 0};
        if (is_done()) return false;
        if (piped_ > 0) return empty_pipe();
        if (!waiting_.empty()) return write();
        if (in_bulk_ && !pipe_) pipe_ = pipes().borrow();
        return pipe_ ? fill_pipe() : read();
    }

private:
    bool block(const Channel& channel, short events) {
        blocked_on_ = {channel.socket().get(), events, 0};
        return false;
    }

    Result<bool> count_read(std::size_t count) {
        if (count == 0 && left_ != unbounded) return fail("the connection ended early");
        if (count == 0 || left_ != unbounded) left_ = count == 0 ? 0 : left_ - count;
        in_bulk_ = count >= bulk && !rewrite_ && from_.is_raw() && to_.is_raw();
        return true;
    }

    Result<bool> read() {
        auto bytes = TRY(from_.try_read(std::min<std::uint64_t>(left_, bulk)));
        if (!bytes) return block(from_, from_.awaited());
        const auto count = bytes->size();
        waiting_ = rewrite_ ? rewrite_(*bytes) : std::move(*bytes);
        return count_read(count);
    }

    Result<bool> write() {
        const auto count = TRY(to_.try_write(waiting_));
        waiting_ = waiting_.substr(count);
        return count != 0 || block(to_, to_.awaited());
    }

    Result<bool> fill_pipe() {
        const auto count = splice(from_.socket().get(), nullptr, pipe_->writer.get(), nullptr,
                                  std::min<std::uint64_t>(left_, pipe_size), SPLICE_F_NONBLOCK);
        if (count < 0 && errno != EAGAIN) return system_failure("read");
        piped_ = std::max<ssize_t>(count, 0);
        if (piped_ == 0) return_pipe();
        if (count < 0 && std::exchange(trickling_, false)) std::this_thread::sleep_for(gathering_time);
        if (count > 0) trickling_ = piped_ >= bulk && piped_ < worthwhile;
        return count < 0 ? block(from_, POLLIN) : count_read(piped_);
    }

    Result<bool> empty_pipe() {
        const auto count = splice(pipe_->reader.get(), nullptr, to_.socket().get(), nullptr, piped_, SPLICE_F_NONBLOCK);
        if (count < 0) return errno == EAGAIN ? Result<bool>(block(to_, POLLOUT)) : system_failure("write");
        piped_ -= count;
        if (piped_ == 0 && !in_bulk_) return_pipe();
        return true;
    }

    void return_pipe() {
        if (pipe_) pipes().take_back(std::move(*pipe_), piped_ == 0);
        pipe_.reset();
    }

    Channel& from_;
    Channel& to_;
    std::uint64_t left_;
    Rewrite rewrite_;
    std::string waiting_;
    std::optional<Pipe> pipe_;
    std::size_t piped_ = 0;
    bool in_bulk_ = false;
    bool trickling_ = false;
    pollfd blocked_on_{-1, 0, 0};
};

// Moves what can be moved, and waits if that is nothing.
Result<> advance(Control& control, Flow& one, Flow* other) {
    const bool first = TRY(one.step());
    const bool second = other != nullptr && TRY(other->step());
    std::array<pollfd, 3> watched{{one.blocked_on(),
                                   other != nullptr ? other->blocked_on() : pollfd{-1, 0, 0},
                                   {control.signal.get(), POLLIN, 0}}};
    if (!first && !second) poll(watched.data(), watched.size(), -1);
    if (control.cancelled) return revoked();
    return {};
}

}  // namespace

Result<> relay(Channel& task, Channel& server, const Rewrite& replies) {
    Flow up(task, server, unbounded, {});
    Flow down(server, task, unbounded, replies);
    auto& control = task.control();
    control.delivering = true;
    while (!up.is_done() || !down.is_done()) {
        const bool up_was_done = up.is_done();
        const bool down_was_done = down.is_done();
        if (auto moved = advance(control, up, &down); !moved) {
            task.abort();
            server.abort();
            return moved;
        }
        if (down.is_done() && !down_was_done) task.finish_writing();
        if (!up.is_done() || up_was_done) continue;
        server.finish_writing();
        control.delivering = false;
    }
    return {};
}

Result<> relay_bytes(Channel& from, Channel& to, std::uint64_t count) {
    for (Flow flow(from, to, count, {}); !flow.is_done();) TRY(advance(from.control(), flow, nullptr));
    return {};
}

}  // namespace berm::gateway
