// What `cleat doctor` knows about each maker of GPUs.
#pragma once

#include "host.hpp"

namespace tool {

struct Vendor {
  unsigned pci_id;
  const char* name;
  const char* library_stem;  // part of the name of its OpenCL driver
  const char* libraries;     // where that driver is found, with spaces between
  const char* mesa_driver;   // for RUSTICL_ENABLE
  const char* advice;
};

inline constexpr Vendor gpu_vendors[] = {
    {pci_nvidia, "NVIDIA", "nvidia-opencl", "libnvidia-opencl.so.1 /usr/local/nvidia/lib64/libnvidia-opencl.so.1",
     "nouveau",
     "install NVIDIA's driver with its OpenCL part (Debian: nvidia-opencl-icd; Ubuntu: libnvidia-compute-VERSION) and "
     "check that nvidia-smi works. Start a container with --gpus all."},
    {pci_amd, "AMD", "amdocl", "libamdocl64.so /opt/rocm/lib/libamdocl64.so", "radeonsi",
     "install AMD's driver (rocm-opencl-runtime), or Mesa's (mesa-opencl-icd, with RUSTICL_ENABLE=radeonsi). Start a "
     "container with --device /dev/kfd --device /dev/dri."},
    {pci_intel, "Intel", "igdrcl",
     "libigdrcl.so /usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so /usr/lib64/intel-opencl/libigdrcl.so", "iris",
     "install Intel's driver (intel-opencl-icd), or Mesa's (mesa-opencl-icd, with RUSTICL_ENABLE=iris). Start a "
     "container with --device /dev/dri."},
    {pci_arm, "Arm", "mali", "libmali.so", "panfrost", "install the libmali of your board's maker."},
};

}  // namespace tool
