#pragma once

// Joins descriptors to the streams of a link. Each stream has its own window, so a stalled reader holds up no other.

#include <map>

#include "protocol/link.hpp"

namespace berm::protocol {

// How long connections may go on delivering once the task's command has ended.
constexpr Duration last_words_patience = std::chrono::seconds(2);

class Streams {
public:
    using Filter = std::function<std::string(std::string_view)>;

    template <class AnyLink>
    Streams(Loop& loop, const AnyLink& link) : loop_(loop), link_(link.stream()) {}

    void send_from(StreamId stream, Fd source, Filter filter = {});
    void receive_into(StreamId stream, Fd sink, Filter filter = {});
    // Both directions of a socket. Either may end first.
    Result<> connect(StreamId stream, Fd socket);

    void set_paused(StreamId stream, bool paused);
    // Sends what a non-blocking source holds now, and ends the stream. Later bytes are thrown away, so that a
    // background process which still writes there is neither blocked nor killed.
    void finish_sending(StreamId stream);
    void stop_receiving(StreamId stream) { sinks_.erase(stream); }

    // False if the message is not about a stream.
    template <class Messages>
    Result<bool> handle(Messages& message) {
        const auto about_stream = narrowed<StreamMessage>(message);
        if (about_stream) TRY(take(*about_stream));
        return about_stream.has_value();
    }
    Result<> take(const StreamMessage& message);

    [[nodiscard]] bool has_unwritten() const;
    [[nodiscard]] bool is_open(StreamId stream) const { return sources_.contains(stream) || sinks_.contains(stream); }
    [[nodiscard]] std::size_t connection_count() const;
    [[nodiscard]] bool is_sending_to_connections() const {
        return sources_.lower_bound(first_connection) != sources_.end();
    }
    // The last reason, other than a reader that went away, for which a sink lost bytes.
    [[nodiscard]] const std::optional<Error>& write_failure() const { return write_failure_; }

private:
    struct Source {
        Fd fd;
        Filter filter;
        Loop::Watch watch;
        std::int64_t credit = stream_window;
        bool paused = false;
        bool discarding = false;
        bool broken = false;
    };
    struct Sink {
        Fd fd;
        Filter filter;
        Loop::Watch watch;
        std::string waiting;
        std::uint32_t owed = 0;
        bool ended = false;
        bool broken = false;
    };

    // Returns how many bytes it read.
    std::size_t read_source(StreamId stream);
    static void update_watch(Source& source);
    Result<> accept_data(const Data& data);
    void write_sink(StreamId stream);

    Loop& loop_;
    Link<StreamMessage, StreamMessage> link_;
    std::map<StreamId, Source> sources_;
    std::map<StreamId, Sink> sinks_;
    std::optional<Error> write_failure_;
};

}  // namespace berm::protocol
