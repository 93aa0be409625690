install(TARGETS berm DESTINATION bin)
install(TARGETS ${helper_programs} DESTINATION libexec/berm)
install(FILES packaging/berm.apparmor packaging/kubernetes.yaml DESTINATION share/berm)
install(DIRECTORY docs presets DESTINATION share/doc/berm)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/berm)

find_program(PYTHON python3 REQUIRED)
file(GLOB manual_templates packaging/*.in packaging/completions/*.in)
add_custom_command(OUTPUT share/man/man1/berm.1
                   COMMAND ${PYTHON} ${CMAKE_SOURCE_DIR}/tools/make_manual.py share ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:berm>
                   DEPENDS berm tools/make_manual.py ${manual_templates})
add_custom_target(manual ALL DEPENDS share/man/man1/berm.1)
install(DIRECTORY ${CMAKE_BINARY_DIR}/share/ DESTINATION share)

# The tarball holds its libraries. The Debian package uses the system's.
if(BERM_SYSROOT)
  install(DIRECTORY ${BERM_SYSROOT}/licences DESTINATION share/doc/berm)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(qemu_package qemu-system-arm)
else()
  set(qemu_package qemu-system-x86)
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The berm project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "disposable sandboxes for coding agents")
set(CPACK_PACKAGE_DESCRIPTION "Each task gets one project, none of your secrets and no network but what you allow.
Its work comes back as a git branch.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git (>= 1:2.34), ca-certificates")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-sftp-server")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "skopeo, buildah, podman, runsc, ${qemu_package}, erofs-utils, kubernetes-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_SOURCE_DIR}/packaging/debian/postinst ${CMAKE_SOURCE_DIR}/packaging/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
