#include "layers/split_checkout.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "base/console.hpp"
#include "base/tree.hpp"
#include "layers/index_file.hpp"

namespace berm {
namespace {

constexpr std::size_t most_parts = 8;

// One git, with an index of its own.
struct Part {
    Path index;
    Fd paths;  // git's input, whose offset tells how far git has come
    Capture running;
};

class SplitCheckout {
public:
    SplitCheckout(const Git& git, const IndexFile& whole, Path scratch, std::string progress_label)
        : git_(git.with_settings({{"checkout.workers", "1"}})),
          whole_(whole),
          scratch_(std::move(scratch)),
          attributes_(whole.named(".gitattributes")),
          progress_(std::move(progress_label)) {}

    // Gives the indexes of the parts, which have the times of the files.
    Result<std::vector<IndexFile>> run(const Fd& top, std::size_t id_size) {
        // git prefers a .gitattributes on the disk to the one in its index, and must not read one that is half written.
        auto files = whole_.entries();
        std::erase_if(files,
                      [](const auto& file) { return file.path.substr(file.path.rfind('/') + 1) == ".gitattributes"; });
        const auto count = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, most_parts);
        const auto each = (files.size() / count) + 1;
        // Only these folders hold files of two parts, and git fails if another git makes a folder just before it does.
        for (auto first = each; first < files.size(); first += each)
            TRY(make_folders_beneath(top, Path(files[first].path).parent()));
        for (std::span rest(files); !rest.empty(); rest = rest.subspan(std::min(each, rest.size())))
            TRY(start(rest.first(std::min(each, rest.size()))));
        for (auto& part : parts_) TRY(finish(part));
        if (!attributes_.empty()) {
            TRY(start(attributes_));
            TRY(finish(parts_.back()));
        }
        std::vector<IndexFile> written;
        written.reserve(parts_.size());
        for (const auto& part : parts_) written.push_back(TRY(IndexFile::open(part.index, id_size)));
        return written;
    }

private:
    Result<> start(std::span<const IndexFile::Entry> files) {
        const auto index = scratch_ / std::to_string(parts_.size());
        auto entries = attributes_;
        entries.insert(entries.end(), files.begin(), files.end());
        TRY(write_file(index, whole_.with_only(std::move(entries))));
        std::string names;
        for (const auto& file : files) names.append(file.path) += '\0';
        all_bytes_ += names.size();
        auto paths = TRY(input_of(names));
        auto running = TRY(git_.with_index(index).start({"checkout-index", "--index", "-z", "--stdin"}, paths));
        parts_.push_back({index, std::move(paths), std::move(running)});
        return {};
    }

    Result<> finish(Part& awaited) {
        constexpr int milliseconds_between_reports = 200;
        while (TRY(awaited.running.read_more(milliseconds_between_reports, {}))) {
            std::uint64_t done = 0;
            for (const auto& part : parts_) done += static_cast<std::uint64_t>(lseek(part.paths.get(), 0, SEEK_CUR));
            progress_.show(done, all_bytes_);
        }
        TRY(output_of(awaited.running.finish(), "checkout-index"));
        return {};
    }

    Git git_;
    const IndexFile& whole_;
    Path scratch_;
    IndexFile::Entries attributes_;
    Progress progress_;
    std::vector<Part> parts_;
    std::uint64_t all_bytes_ = 0;
};

}  // namespace

Result<> check_out_in_parts(const Git& git, const ObjectId& commit, const Path& top, const Path& index,
                            std::string progress_label) {
    const auto scratch = TRY(ScratchFolder::make_in(index.parent()));
    TRY(git.with_index(scratch.path() / "whole").run({"read-tree", commit.str()}));
    const auto whole = TRY(IndexFile::open(scratch.path() / "whole", commit.size()));
    const auto parts = TRY(SplitCheckout(git, whole, scratch.path(), std::move(progress_label))
                               .run(TRY(open_file(top, O_PATH | O_DIRECTORY)), commit.size()));
    return whole.updated_from(parts).write_to(index);
}

}  // namespace berm
