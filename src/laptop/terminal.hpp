#pragma once

// Joins the user's terminal, or their pipes, to the command on the rig.

#include "boundary/escape_filter.hpp"
#include "commands/terminal.hpp"
#include "protocol/rig_messages.hpp"
#include "protocol/streams.hpp"

namespace berm::laptop {

// Something of the laptop's own that may take the screen and the keys for a while.
class Overlay {
public:
    Overlay() = default;
    Overlay(const Overlay&) = delete;
    Overlay& operator=(const Overlay&) = delete;
    virtual ~Overlay() = default;

    // These return what goes on to the screen, and to the rig.
    virtual std::string pass_output(std::string bytes) = 0;
    virtual std::string pass_keys(std::string_view keys) = 0;
    // Its chance to draw.
    virtual void look(bool has_keyboard, bool output_is_written) = 0;
    virtual void withdraw() = 0;
};

class Terminal {
public:
    Terminal(Loop& loop, protocol::RigLink link, protocol::Streams& streams);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal() { close(); }

    // Has the rig make streams like ours, and shows what comes on them.
    Result<> open(bool runs_sandboxes);
    // From now on, standard input goes to the command.
    Result<> pass_input();
    // After a resize, or once berm is in the foreground again.
    void look();
    // Stops berm, as the command has stopped.
    void suspend();
    // Gives the keyboard to a program of the laptop's, until the next `look`.
    void lend();
    // Puts the terminal's modes back.
    void close();
    // Like `say`, in any mode.
    void tell(std::string_view text) const;

    void set_overlay(Overlay* overlay) { overlay_ = overlay; }
    void show_overlay();
    // Sends keys that an overlay has held back.
    void type(std::string keys) const;
    [[nodiscard]] const EscapeFilter& filter() const { return filter_; }

private:
    std::string for_screen(std::string_view bytes);

    Loop& loop_;
    protocol::RigLink link_;
    protocol::Streams& streams_;
    protocol::Wiring wiring_;
    EscapeFilter filter_;  // the rig's own filter is not relied on
    std::optional<cli::RawMode> raw_;
    Loop::Watch next_look_;
    Overlay* overlay_ = nullptr;
    int screen_ = -1;
    bool passes_input_ = false;
};

}  // namespace berm::laptop
