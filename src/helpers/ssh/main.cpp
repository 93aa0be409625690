// berm-ssh: what `berm ssh --proxy` becomes. It is a program of its own so that berm itself need not load libssh.

#include <cstdlib>

#include "base/console.hpp"
#include "base/process.hpp"
#include "helpers/ssh/server.hpp"

int main(int count, char** arguments) {
    using namespace berm;
    if (count != 3) {
        say("berm-ssh is started by berm. Try `berm ssh --config`");
        return 2;
    }
    raise_descriptor_limit();
    const auto outcome = ssh::serve(arguments[1], arguments[2]);
    if (!outcome) say(outcome.error().message);
    std::_Exit(outcome ? 0 : 1);  // threads may still be running
}
