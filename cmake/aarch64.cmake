# A toolchain file for 64-bit Arm Linux, from conda-forge's cross compiler and QEMU. The variable
# CROSS_PREFIX of the environment names the folder where that compiler is installed.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(triple aarch64-conda-linux-gnu)
set(CMAKE_C_COMPILER $ENV{CROSS_PREFIX}/bin/${triple}-gcc)
set(CMAKE_CXX_COMPILER $ENV{CROSS_PREFIX}/bin/${triple}-g++)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L $ENV{CROSS_PREFIX}/${triple}/sysroot)
