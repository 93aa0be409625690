# The libraries of the build for macOS. The four that are in C are compiled here from fixed releases, so that the programs
# load nothing but the system's own. The others are headers, from Homebrew or, when cross-compiling, from the builder.
enable_language(C)
include(tools/download.cmake)
set(sources_folder ${CMAKE_BINARY_DIR}/libraries)

# POOL is a path in Debian's archive. SOURCES and LICENCES are patterns within the source.
function(c_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SHA256;POOL;HEADERS" "URLS;SOURCES;LICENCES")
  set(folder ${sources_folder}/${arg_SHA256}/${name})
  if(arg_POOL)
    set(arg_URLS http://deb.debian.org/debian/pool/main/${arg_POOL} http://archive.debian.org/debian/pool/main/${arg_POOL})
  endif()
  if(NOT EXISTS ${folder}.whole)
    download_source(${folder} ${arg_SHA256} "Check the network." ${arg_URLS})
    file(TOUCH ${folder}.whole)
  endif()
  list(TRANSFORM arg_SOURCES PREPEND ${folder}/)
  list(TRANSFORM arg_LICENCES PREPEND ${folder}/)
  file(GLOB sources ${arg_SOURCES})
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PRIVATE -w)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${name} SYSTEM PUBLIC ${folder}/${arg_HEADERS})
  install(FILES ${arg_LICENCES} DESTINATION share/doc/berm/licences/${name})
  set(${name}_folder ${folder} PARENT_SCOPE)
endfunction()

c_library(nettle SHA256 ${nettle_sha256} URLS ${nettle_urls} HEADERS .. LICENCES COPYING.LESSERv3 COPYINGv3
          SOURCES sha1.c sha1-compress.c sha1-meta.c sha256.c sha256-compress-n.c hmac.c hmac-sha1.c memxor.c write-be32.c)
target_compile_definitions(nettle PRIVATE UNUSED= HAVE_ALLOCA_H=1 HAVE_ALLOCA=1 alloca=__builtin_alloca)

c_library(zlib SHA256 60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb POOL z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz
          HEADERS . LICENCES LICENSE SOURCES adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c)
add_library(ZLIB::ZLIB ALIAS zlib)

c_library(yaml SHA256 fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e POOL liby/libyaml/libyaml_0.2.5.orig.tar.gz
          HEADERS include LICENCES License SOURCES src/*.c)
target_compile_definitions(yaml PRIVATE YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=2 YAML_VERSION_PATCH=5 YAML_VERSION_STRING="0.2.5")

c_library(cmark SHA256 6c7d2bcaea1433d977d8fed0b55b71c9d045a7cdf616e3cd2dce9007da753db3 POOL c/cmark/cmark_0.30.2.orig.tar.gz
          HEADERS src LICENCES COPYING SOURCES src/*.c)
function(configure_cmark)
  set(HAVE_STDBOOL_H ON)
  set(PROJECT_VERSION_MINOR 30)
  set(PROJECT_VERSION_PATCH 2)
  foreach(header config.h cmark_version.h)
    configure_file(${cmark_folder}/src/${header}.in ${cmark_folder}/src/${header})
  endforeach()
  file(CONFIGURE OUTPUT ${cmark_folder}/src/cmark_export.h CONTENT "#define CMARK_EXPORT\n")
endfunction()
configure_cmark()

set(NETTLE nettle)
set(YAML_LINK_LIBRARIES yaml)
set(CMARK_LINK_LIBRARIES cmark)

# Only links to these are on the include path, which keeps the builder's own C library out.
file(MAKE_DIRECTORY ${sources_folder}/include)
foreach(header boost/json.hpp CLI/CLI.hpp fmt/format.h tl/expected.hpp toml++/toml.h)
  cmake_path(GET header PARENT_PATH name)
  string(MAKE_C_IDENTIFIER HEADERS_${name} found)
  find_path(${found} ${header} PATHS /opt/homebrew/include /usr/local/include /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${${found}}/${name} ${sources_folder}/include/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${sources_folder}/include)
if(CMAKE_CROSSCOMPILING)
  foreach(package libcli11-dev libexpected-dev libfmt-dev libtomlplusplus-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/berm/licences/${package})
  endforeach()
  cmake_path(GET BERM_ZIG PARENT_PATH zig_folder)
  install(FILES ${zig_folder}/lib/libcxx/LICENSE.TXT DESTINATION share/doc/berm/licences/libc++)
endif()
add_library(Boost::headers INTERFACE IMPORTED)
add_library(tl::expected INTERFACE IMPORTED)
