// berm-build: runs Buildah in a build's sandbox, and is the runtime that Buildah starts for each RUN step.

#include <unistd.h>

#include "base/console.hpp"
#include "base/files.hpp"
#include "helpers/build/driver.hpp"
#include "helpers/build/step.hpp"
#include "protocol/build_job.hpp"

int main(int count, char** arguments) {
    using namespace berm;
    if (count < 2 || !exists(build_places::job)) {
        say("berm-build is started by berm, inside a sandbox. Try `berm pull`");
        return 2;
    }
    const Strings words(arguments + 1, arguments + count);
    const auto status = words.front() == "build" ? build::run_job() : build::play_runtime(words);
    if (!status) say(status.error().message);
    return status.value_or(1);
}
