// berm-dialler: makes the gateway's connections, and holds no key. Its standard output is its socket to the gateway.

#include "boundary/helper/helper.hpp"
#include "helpers/dialler/dialler.hpp"

int main(int count, char** arguments) {
    berm::run_helper({arguments, arguments + count}, berm::dialler::serve);
}
