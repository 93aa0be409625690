#pragma once

// Linux's names for what macOS spells differently. The build for macOS puts this header before every source.

#include <errno.h>
#include <fcntl.h>
#include <float.h>  // before <math.h>, which would include only a part of it, and use up its guard
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN: these stand in for the C library's own
extern "C" char** environ;

#define st_atim st_atimespec
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec

// A bit that open() does not use. os::open_at takes it out.
#define O_PATH 0x04000000

// fsync leaves the bytes in the drive's cache. Some network file systems have nothing better.
inline int flush_to_drive(int file) {
    return fcntl(file, F_FULLFSYNC) == 0 ? 0 : fsync(file);
}
#define fdatasync flush_to_drive

#define TEMP_FAILURE_RETRY(call)                     \
    ({                                               \
        long returned_ = 0;                          \
        do {                                         \
            returned_ = (call);                      \
        } while (returned_ == -1 && errno == EINTR); \
        returned_;                                   \
    })
// NOLINTEND
