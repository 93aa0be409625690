#include "mcp/runner.hpp"

#include <poll.h>

#include <csignal>

#include "base/system.hpp"
#include "base/units.hpp"

namespace berm::mcp {
namespace {

// Keeps the start and the end of a stream.
class Excerpt {
public:
    explicit Excerpt(std::size_t most) : most_(most) {}

    void add(std::string_view bytes) {
        text_ += bytes;
        if (text_.size() <= most_) return;
        dropped_ += text_.size() - most_;
        text_.erase(most_ / 2, text_.size() - most_);
    }

    [[nodiscard]] bool is_whole() const { return dropped_ == 0; }
    [[nodiscard]] bool has_line() const { return contains(text_, '\n'); }
    [[nodiscard]] std::string str() const {
        return is_whole() ? text_
                          : fmt::format("{}\n[{} bytes left out]\n{}", text_.substr(0, most_ / 2), dropped_,
                                        text_.substr(most_ / 2));
    }

private:
    std::size_t most_;
    std::string text_;
    std::size_t dropped_ = 0;
};

}  // namespace

Result<Running> Runner::start(const Strings& arguments, const Fd& input, bool as_one_stream) const {
    // After an upgrade, Linux names the old program only through /proc.
    const auto program = real_path(TRY(os::own_program())).value_or("/proc/self/exe");
    Invocation invocation{{program.str()}, environment_entries()};
    append(invocation.arguments, arguments);
    invocation.arguments.insert(invocation.arguments.begin() + 2, options_.begin(), options_.end());
    auto output = TRY(make_pipe());
    auto errors = TRY(make_pipe());
    auto process =
        TRY(Child::spawn(invocation, input.get(), output.writer.get(), (as_one_stream ? output : errors).writer.get()));
    return Running{std::move(process), std::move(output.reader), std::move(errors.reader)};
}

Result<Ran> Runner::collect(Running& running, const Bounds& bounds) {
    Excerpt output(bounds.bytes);
    Excerpt errors(bounds.bytes);
    const auto follow = [&](Fd& pipe, Excerpt& excerpt, Loop::Watch& watch) {
        if (!pipe) return;
        watch = loop_.watch(pipe.get(), POLLIN, [&] {
            const auto bytes = read_some(pipe.get()).value_or("");
            excerpt.add(bytes);
            if (!bytes.empty()) return;
            pipe.close();
            watch.reset();
        });
    };
    std::array<Loop::Watch, 2> watches;
    follow(running.output, output, watches[0]);
    follow(running.errors, errors, watches[1]);
    const auto is_open = [&] { return running.output || running.errors; };
    const auto has_enough = [&] { return bounds.first_line_only && output.has_line(); };
    loop_.turn_while([&] { return is_open() && !has_enough() && !cancelled_; }, bounds.time);
    if (has_enough()) return Ran{.output = output.str()};
    if (!is_open()) return Ran{running.process.wait(), output.str(), errors.str(), output.is_whole()};

    // `berm exec` passes the first SIGTERM on, and kills its command at the second.
    for (int round = 0; round < 2 && is_open(); ++round) {
        kill(running.process.pid(), SIGTERM);
        loop_.turn_while(is_open, std::chrono::seconds(2));
    }
    running.process.kill();
    return Failure(Error{fmt::format("{}{}[{}]", output.str(), errors.str(),
                                     cancelled_ ? "cancelled" : "ended after " + describe(bounds.time)),
                         ETIMEDOUT});
}

Result<Ran> Runner::run(const Strings& arguments, std::string_view input, const Bounds& bounds) {
    auto running = TRY(start(arguments, TRY(input_of(input)), bounds.as_one_stream));
    return collect(running, bounds);
}

}  // namespace berm::mcp
