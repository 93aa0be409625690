install(TARGETS berm DESTINATION bin)
install(TARGETS berm-guest berm-gateway berm-docker berm-unpack DESTINATION libexec/berm)
install(FILES packaging/berm.apparmor packaging/kubernetes.yaml DESTINATION share/berm)
