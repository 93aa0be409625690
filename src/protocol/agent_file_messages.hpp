#pragma once

// What berm-inspect is asked about an agent's instructions, settings and hooks, and what it finds in them.

#include "base/text.hpp"

namespace berm::protocol {

// Settings are answered by TomlEntries, in which a list of tables has the keys "0", "1" and so on. The other forms are
// answered by Mentions. berm may ask again until it hangs up.
struct ReadAgentFile {
    enum class Form : std::uint8_t {
        json,
        toml,
        yaml,
        header_hooks,
        instructions,
        command,
        shell_script,
        other_script
    };
    Form form{};
    std::string text;
};

// Words that may name a file or a server. Variables and "~" are still in them.
struct Mentions {
    Strings programs;  // the words that begin a command
    Strings scripts;   // the words that an interpreter or `source` reads
    Strings packages;  // "npx NAME", for a program that is downloaded unless it is installed
    Strings addresses;
    Strings words;  // imports, arguments and NAME=VALUE, in order
};

}  // namespace berm::protocol
