// berm-unpack FOLDER BYTES: lays the archive on its standard input over a folder, and can touch nothing else. It prints
// the bytes that this took, or why it failed. Status 3 says that BYTES were too few.

#include <fcntl.h>
#include <unistd.h>

#include <clocale>

#include "base/console.hpp"
#include "base/files.hpp"
#include "boundary/helper/confinement.hpp"
#include "helpers/unpack/extractor.hpp"

namespace {

using namespace berm;

Result<Bytes> unpack_into(const Path& folder, Bytes most) {
    best_effort(std::setlocale(LC_CTYPE, "C.UTF-8"));
    umask(0);
    TRY(confine::confine_helper({.job = confine::HelperRights::Job::unpacks, .writable = {folder}}));
    const auto root = TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
    return unpack::extract(STDIN_FILENO, root, most);
}

}  // namespace

int main(int count, char** arguments) {
    if (count != 3) {
        say("berm-unpack is started by berm. Try `berm run --image IMAGE -- COMMAND`");
        return 2;
    }
    const auto taken = unpack_into(arguments[1], {parse_unsigned(arguments[2]).value_or(0)});
    print(taken ? std::to_string(taken->count) : taken.error().message);
    if (taken) return 0;
    return taken.error().code == EFBIG ? 3 : 1;
}
