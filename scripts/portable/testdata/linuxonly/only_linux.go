package linuxonly

const onLinux = 1
