#pragma once

// The end of a `berm cp` that is on the machine where it was typed.

#include <map>

#include "commands/copy/withheld.hpp"
#include "settings/command.hpp"
#include "transfer/packer.hpp"

namespace berm::cli {

struct TypedCopy {
    bool is_inward = false;
    std::string on_host;
    std::string inside;  // the PATH of TASK:PATH
    Withheld::Secrets secrets{};
    bool replaces = false;

    static TypedCopy of(const Arguments& arguments);
};

// Gives a whole tree to a sink.
using TreeSource = std::function<Result<>(const transfer::Sink&)>;

// What a source is called in a folder. "." stands for a folder's contents, as it does for cp.
std::string name_in_folder(const Path& source);

class HostEnd {
public:
    explicit HostEnd(Withheld withheld) : withheld_(std::move(withheld)) {}

    [[nodiscard]] const Withheld& withheld() const { return withheld_; }
    // The real path of a file or folder that may go in.
    [[nodiscard]] Result<Path> admit(const Path& source) const;
    Result<> send(const Path& real, const transfer::Sink& sink);
    // Returns where the tree went.
    Result<Path> receive(const TypedCopy& typed, const TreeSource& tree);
    void note_left_out(const std::string& objection, const Path& path) { left_out_[objection].push_back(path.str()); }
    void say_what_was_left_out() const;

private:
    Withheld withheld_;
    std::map<std::string, Strings> left_out_;  // by the objection
};

}  // namespace berm::cli
