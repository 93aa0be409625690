#include "planner/accounts.hpp"

#include <gtest/gtest.h>

namespace berm::testing {
namespace {

TEST(Accounts, OfTheSystemSayNothingOfPeople) {
    EXPECT_EQ(system_accounts(
                  "man:hash:6:12:Manuals:/var/cache/man:/bin/sh\nada:x:1000:1000:Ada:/home/ada:/bin/sh\n+::::::\n"),
              "man:x:6:12::/:/bin/false\n");
    EXPECT_EQ(system_accounts("sudo:x:27:ada\nada:x:1000:\n"), "sudo:x:27:\n");
}

TEST(Accounts, NeverReplaceTheSandboxsOwn) {
    EXPECT_EQ(other_accounts("root:x:5:\nwheel:x:0:\nman:x:12:\n", "root:x:0:\n"), "man:x:12:\n");
}

}  // namespace
}  // namespace berm::testing
