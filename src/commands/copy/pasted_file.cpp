#include "commands/copy/pasted_file.hpp"

#include <fcntl.h>

#include "base/home_path.hpp"

namespace berm::cli {

std::vector<PastedPath> regular_files_in(const std::string& text) {
    for (auto& reading : readings_of(text)) {
        for (auto& pasted : reading) pasted.path = expand_home(pasted.path, environment_variable("HOME")).str();
        const auto is_regular = [](const PastedPath& pasted) {
            return pasted.path.starts_with('/') && S_ISREG(status_of(pasted.path).value_or(FileStatus{}).st_mode);
        };
        if (std::ranges::all_of(reading, is_regular)) return std::move(reading);
    }
    return {};
}

Result<std::vector<PastedFile>> read_pasted(const std::vector<PastedPath>& paths, const Withheld& withheld) {
    constexpr Bytes largest_paste = mebibytes(64);
    std::vector<PastedFile> files;
    Bytes size;
    for (const auto& pasted : paths) {
        const auto real = TRY(withheld.admit(pasted.path));
        const auto opened = TRY(open_file(real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
        const auto measured = static_cast<std::size_t>(status_of(opened, "").value_or(FileStatus{}).st_size);
        size.count += measured;
        if (size > largest_paste) return fail("a paste takes up to {}. `berm cp` takes more", largest_paste);
        // Files in /proc have no size, and some have no end.
        files.push_back({pasted, real, measured == 0 ? "" : TRY(read_all(opened.get()))});
    }
    return files;
}

Strings needing_a_yes(const std::vector<PastedFile>& files) {
    Strings paths;
    for (const auto& file : files) {
        if (file.inside.empty() && !is_picture(file.content)) paths.push_back(file.real.str());
    }
    return paths;
}

protocol::Question question_on_paste(const Strings& doubtful) {
    return {.id = "paste",
            .subject = shell_words(doubtful),
            .why = fmt::format("you pasted {} that it lacks", count_of(doubtful.size(), "file")),
            .once = "Hand in a copy?"};
}

std::string with_paths_inside(const std::string& text, const std::vector<PastedFile>& files) {
    std::string rewritten;
    std::size_t copied = 0;
    for (const auto& file : files) {
        rewritten.append(text, copied, file.pasted.begin - copied).append(shell_words({file.inside}));
        copied = file.pasted.end;
    }
    return rewritten + text.substr(copied);
}

}  // namespace berm::cli
