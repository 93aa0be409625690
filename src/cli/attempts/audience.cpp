#include "cli/attempts/audience.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/sockets.hpp"

namespace berm::cli {

Result<> Audience::listen(Loop& loop) {
    const auto folder = TRY(open_file(main_.folder.path(), O_PATH));
    unlinkat(folder.get(), TaskFolder::control_socket, 0);
    listener_ = TRY(listen_in(folder, TaskFolder::control_socket));
    arrivals_ = loop.watch(listener_.get(), POLLIN, [this, &loop] {
        std::erase_if(visitors_, [](const Visitor& one) { return one.link.closed().has_value(); });
        auto stream = accept_connection(listener_);
        if (!stream) return;
        auto& visitor = visitors_.emplace_back(Visitor{protocol::SupervisorLink::Peer(std::move(*stream))});
        visitor.link.serve(loop, [this, &visitor](auto& message) { return answer(visitor, message); });
    });
    return {};
}

Result<> Audience::answer(Visitor& visitor, const protocol::ToSupervisor& message) {
    using protocol::Failed;
    const auto& link = visitor.link;
    if (const auto* hello = std::get_if<protocol::Hello>(&message)) {
        if (hello->speaks == protocol::version) return {};
        link.send(Failed{"this task was started by another release of berm. Use that one to reach it"});
        return fail("wrong version");
    }
    if (std::holds_alternative<protocol::Stop>(message)) {
        on_stop_();
    } else if (std::holds_alternative<protocol::Inspect>(message)) {
        link.send(protocol::Status{});
    } else if (std::holds_alternative<protocol::Attach>(message)) {
        visitor.is_attached = true;
        link.send(protocol::Started{.reads_input = false});
        link.send(protocol::Notice{
            fmt::format("this shows the progress of all attempts. `berm attach {}.1` shows one", main_.name())});
    } else if (!visitor.is_attached) {
        link.send(
            Failed{fmt::format("each attempt of {0} has its own sandbox. Name one, such as {0}.1", main_.name())});
    }
    return {};
}

void Audience::tell(const std::string& line) {
    say(line);
    main_.folder.log(EventKind::task, line);
    for (const auto& visitor : visitors_) {
        if (visitor.is_attached) visitor.link.send(protocol::Notice{line});
    }
}

void Audience::dismiss(const protocol::Finished& last_word) {
    unlink((main_.folder.path() / TaskFolder::control_socket).c_str());
    for (const auto& visitor : visitors_) {
        visitor.link.send(last_word);
        best_effort(visitor.link.flush(std::chrono::seconds(1)));
    }
    close();
}

void Audience::close() {
    arrivals_.reset();
    listener_.close();
    visitors_.clear();
}

}  // namespace berm::cli
