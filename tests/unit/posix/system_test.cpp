// Holds the laptop's system layer to the kernel's answers. This program links system/posix.cpp.
#include "base/system.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <random>

#include "base/process.hpp"
#include "base/sockets.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

class Posix : public testing::Test {
protected:
    [[nodiscard]] const Path& path() const { return scratch_.path(); }
    [[nodiscard]] Fd opened(const Path& name = {}) const {
        return open_file(path() / name, O_RDONLY | O_DIRECTORY).value();
    }

private:
    ScratchFolder scratch_ = ScratchFolder::make_in(testing::TempDir()).value();
};

// The inode that was opened, or the error as a negative number.
long long answer_of(const Result<Fd>& file) {
    return file ? static_cast<long long>(status_of(*file, "")->st_ino) : -file.error().code;
}

Result<Fd> ask_kernel(const Fd& top, const Path& path, int flags, std::uint64_t resolve) {
    open_how how{.flags = static_cast<std::uint64_t>(flags), .resolve = resolve};
    long opened = -1;
    for (errno = EAGAIN; opened < 0 && errno == EAGAIN;)
        opened = syscall(SYS_openat2, top.get(), path.empty() ? "." : path.c_str(), &how, sizeof how);
    return own(opened, "open");
}

TEST_F(Posix, OpensWhatOpenat2OpensAndRefusesWhatItRefuses) {
    std::mt19937 random(22);  // NOLINT(cert-msc*,bugprone-random-generator-seed): a failure must repeat
    const auto any_path = [&](unsigned most) {
        constexpr std::array names{"a", "b", "c", "a", "b", "c", "..", ".", "outside"};
        std::string text = random() % 8 == 0 ? "/" : "";
        for (auto count = (random() % most) + 1; count > 0; --count)
            text += std::string(names.at(random() % names.size())) + (count > 1 || random() % 8 == 0 ? "/" : "");
        return text;
    };
    const std::function<void(const Path&, int)> fill = [&](const Path& folder, int depth) {
        ASSERT_TRUE(make_folders(folder));
        for (const char* name : {"a", "b", "c"}) {
            const auto kind = random() % 5;
            if (kind < 2) {
                ASSERT_EQ(symlink(any_path(3).c_str(), (folder / name).c_str()), 0);
            } else if (kind == 2 || depth == 0) {
                ASSERT_TRUE(write_file(folder / name, ""));
            } else {
                fill(folder / name, depth - 1);
            }
        }
    };
    ASSERT_TRUE(write_file(path() / "outside", ""));
    std::map<long long, int> outcomes;
    for (int tree = 0; tree < 40; ++tree) {
        fill(path() / std::to_string(tree), 3);
        const auto top = opened(std::to_string(tree));
        for (int trial = 0; trial < 150; ++trial) {
            const Path asked = any_path(4);
            for (const int flags :
                 {O_RDONLY, O_WRONLY, O_PATH, O_PATH | O_DIRECTORY, O_RDONLY | O_NOFOLLOW, O_DIRECTORY | O_NOFOLLOW}) {
                const auto beneath = answer_of(ask_kernel(top, asked, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS));
                ASSERT_EQ(answer_of(open_beneath(top, asked, flags)), beneath)
                    << tree << " " << asked.str() << " " << flags;
                ASSERT_EQ(answer_of(open_in_root(top, asked, flags)),
                          answer_of(ask_kernel(top, asked, flags, RESOLVE_IN_ROOT)))
                    << tree << " " << asked.str() << " " << flags;
                ++outcomes[std::min(beneath, 0LL)];
            }
        }
    }
    for (const int code : {0, ELOOP, EXDEV, ENOENT, ENOTDIR, EISDIR}) EXPECT_GT(outcomes[-code], 100) << code;
}

TEST_F(Posix, CreatesNoFileThroughALink) {
    ASSERT_TRUE(make_folders(path() / "top"));
    ASSERT_EQ(symlink("../made", (path() / "top/link").c_str()), 0);
    EXPECT_EQ(answer_of(open_beneath(opened("top"), "link", O_WRONLY | O_CREAT, 0600)), -ELOOP);
    EXPECT_EQ(answer_of(make_folders_beneath(opened("top"), "link/inner")), -ELOOP);
    EXPECT_FALSE(exists(path() / "made"));
    ASSERT_TRUE(open_file(path() / "top/link", O_WRONLY | O_CREAT));
    EXPECT_TRUE(exists(path() / "made"));
}

TEST_F(Posix, CopiesListsAndRemovesATreeWithoutFollowingItsLinks) {
    ASSERT_TRUE(place_file(path() / "kept/file", "kept"));
    ASSERT_TRUE(place_file(path() / "tree/closed/file", std::string(100'000, 'x')));
    ASSERT_EQ(symlink("../kept", (path() / "tree/link").c_str()), 0);
    ASSERT_TRUE(copy_tree(path() / "tree", path() / "copy"));
    EXPECT_EQ(contents_of(path() / "copy/closed/file").size(), 100'000U);
    const auto top = opened();
    for (int again = 0; again < 2; ++again) EXPECT_EQ(list_folder(top)->size(), 3U);
    ASSERT_EQ(chmod((path() / "tree/closed").c_str(), 0), 0);
    ASSERT_TRUE(remove_tree(top, "tree"));
    ASSERT_TRUE(remove_tree(path() / "copy"));
    EXPECT_EQ(names_in(path()), Strings{"kept"});
    EXPECT_EQ(contents_of(path() / "kept/file"), "kept");
}

TEST_F(Posix, WaitsOnATerminalWhateverItsNumber) {
    raise_descriptor_limit();
    const Fd master(posix_openpt(O_RDWR | O_NOCTTY));
    ASSERT_EQ(unlockpt(master.get()), 0);
    const auto low = open_file(ptsname(master.get()), O_RDWR).value();
    const auto terminal = own(fcntl(low.get(), F_DUPFD_CLOEXEC, FD_SETSIZE + 70), "copy").value();
    auto pipe = make_pipe().value();
    std::array<pollfd, 3> watched{{{terminal.get(), POLLIN, 0}, {-1, POLLIN, 0}, {pipe.reader.get(), POLLIN, 0}}};
    EXPECT_EQ(os::wait_for_any(watched, 1), 0);
    ASSERT_TRUE(write_all(master.get(), "line\n"));
    EXPECT_EQ(os::wait_for_any(watched, -1), 1);
    EXPECT_EQ(watched[0].revents, POLLIN);
    pipe.writer.close();
    EXPECT_EQ(os::wait_for_any(watched, -1), 2);
    EXPECT_NE(watched[2].revents & POLLHUP, 0);
    pipe.reader.close();
    EXPECT_EQ(os::wait_for_any(watched, -1), 2);
    EXPECT_EQ(watched[2].revents, POLLNVAL);
}

TEST_F(Posix, ReachesASocketInAFolderWithALongPath) {
    const std::string name(200, 'x');
    ASSERT_TRUE(make_folders(path() / name));
    const auto before = real_path(".").value();
    const auto listener = listen_in(opened(name), "socket").value();
    const auto near = connect_in(opened(name), "socket").value();
    const auto far = accept_connection(listener).value();
    EXPECT_EQ(real_path(".").value(), before);
    EXPECT_EQ(names_in(path() / name), Strings{"socket"});
    for (const auto* socket : {&listener, &near, &far}) {
        EXPECT_EQ(fcntl(socket->get(), F_GETFD), FD_CLOEXEC);
        EXPECT_NE(fcntl(socket->get(), F_GETFL) & O_NONBLOCK, 0);
    }
}

TEST_F(Posix, AChildKeepsOnlyTheDescriptorsThatItNames) {
    const auto pipe = make_pipe().value();
    auto child =
        Child::fork([&] {
            close_all_except({pipe.writer.get()});
            return fcntl(pipe.reader.get(), F_GETFD) < 0 && fcntl(pipe.writer.get(), F_GETFD) == FD_CLOEXEC ? 0 : 1;
        }).value();
    EXPECT_EQ(child.wait(), 0);
}

TEST_F(Posix, OnlyItsParentEndsAChild) {
    auto child = Child::fork([] { return pause(); }).value();
    const auto end_it = [&] {
        os::kill_and_await(child.pid(), Fd());
        return 0;
    };
    Child::fork(end_it)->wait();
    EXPECT_EQ(kill(child.pid(), SIGSTOP), 0);
    siginfo_t change{};
    waitid(P_PID, child.pid(), &change, WEXITED | WSTOPPED | WNOWAIT);
    EXPECT_EQ(change.si_code, CLD_STOPPED);
    end_it();
    EXPECT_EQ(child.wait(), 128 + SIGKILL);
}

}  // namespace
}  // namespace berm
