# Sets SECCOMP, NETTLE and HOGWEED to static libraries: the guest can have no shared library, and each one would slow every start of berm.
# Arch has neither and Fedora has only the first, so one that the system lacks is built here from its makers' release.
include(${CMAKE_CURRENT_LIST_DIR}/download.cmake)

# ARCHIVE and HEADERS are paths within the built source, whose folder has the library's name.
function(build_static_library variable name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SHA256;OPTIONS;TARGET;ARCHIVE;HEADERS" URLS)
  string(SHA256 recipe "${arg_SHA256} ${arg_OPTIONS}")
  set(folder ${CMAKE_BINARY_DIR}/guest-libraries/${recipe})
  if(NOT EXISTS ${folder}/built)
    message(NOTICE "This system has no lib${name}.a that berm can use, so it is downloaded and built.")
    file(REMOVE_RECURSE ${folder})
    download_source(${folder}/${name} ${arg_SHA256}
                    "Check the network, or name a library of your own: cmake --preset default -D${variable}=/path/to/lib${name}.a" ${arg_URLS})
    cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
    execute_process(COMMAND sh -c "cd ${name} && ./configure --disable-shared CFLAGS='-O2 -fPIE -fstack-protector-strong' ${arg_OPTIONS} &&
                                   make -j${cores} ${arg_TARGET} && touch ../built"
                    WORKING_DIRECTORY ${folder} OUTPUT_FILE ${folder}/log ERROR_FILE ${folder}/log)
    if(NOT EXISTS ${folder}/built)
      message(FATAL_ERROR "Cannot build lib${name}.a, which needs a C compiler, make, m4 and gperf. ${folder}/log says why.")
    endif()
  endif()
  include_directories(SYSTEM ${folder}/${name}/${arg_HEADERS})
  set(${variable} ${folder}/${name}/${arg_ARCHIVE} PARENT_SCOPE)
endfunction()

find_library(SECCOMP libseccomp.a)
if(NOT SECCOMP)
  build_static_library(SECCOMP seccomp ARCHIVE src/.libs/libseccomp.a HEADERS include TARGET "-C src"
                       SHA256 83b6085232d1588c379dc9b9cae47bb37407cf262e6e74993c61ba72d2a784dc
                       URLS http://deb.debian.org/debian/pool/main/libs/libseccomp/libseccomp_2.6.0.orig.tar.gz
                            https://github.com/seccomp/libseccomp/releases/download/v2.6.0/libseccomp-2.6.0.tar.gz)
endif()

# For SHA-1 and SHA-256, whose arguments differ in Nettle 4. Hogweed is Nettle's public-key half, for a task's certificate authority.
pkg_check_modules(NETTLE_3 QUIET nettle<4)
if(NETTLE_3_FOUND)
  find_library(NETTLE libnettle.a)
endif()
if(NOT NETTLE)
  build_static_library(NETTLE nettle ARCHIVE libnettle.a HEADERS .. TARGET "libnettle.a libhogweed.a" OPTIONS --enable-mini-gmp
                       SHA256 ${nettle_sha256} URLS ${nettle_urls})
endif()
cmake_path(REPLACE_FILENAME NETTLE libhogweed.a OUTPUT_VARIABLE HOGWEED)
find_library(GMP libgmp.a) # a distribution's Hogweed needs it
if(GMP)
  list(APPEND HOGWEED ${GMP})
endif()
