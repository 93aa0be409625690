#include "base/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/files.hpp"

namespace berm {

Result<MappedFile> MappedFile::open(const Path& path) {
    const auto file = TRY(open_file(path, O_RDONLY));
    const auto size = static_cast<std::size_t>(status_of(file, "").value_or(FileStatus{}).st_size);
    MappedFile mapped;
    if (size == 0) return mapped;
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) return system_failure("read", path.str());
    mapped.start_ = {static_cast<char*>(start), [size](char* bytes) { munmap(bytes, size); }};
    mapped.size_ = size;
    return mapped;
}

}  // namespace berm
