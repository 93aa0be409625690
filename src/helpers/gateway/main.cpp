// berm-gateway: every connection that leaves a sandbox passes through it. Its standard output is the socket on which
// those arrive, descriptor 3 is a login's file or /dev/null, and descriptor 4 leads to the dialler.

#include "boundary/helper/helper.hpp"
#include "helpers/gateway/gateway.hpp"

int main(int count, char** arguments) {
    berm::run_helper({arguments, arguments + count}, berm::gateway::serve, 3);
}
