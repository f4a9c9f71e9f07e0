# shellcheck shell=bash
# Each use_* function installs an OpenCL runtime and changes the environment so that it alone is listed.

# use_driver NAME LIBRARY
use_driver() {
  export OCL_ICD_VENDORS=$root/build/vendors/$1/ # The loader that comes with CUDA needs the last slash.
  mkdir -p "$OCL_ICD_VENDORS"
  echo "$2" >"$OCL_ICD_VENDORS$1.icd"
  unset CLEAT_DEVICE CTX PYOPENCL_CTX OCL_ICD_FILENAMES
}

# use_test_layer SETTING: puts tests/layer between the programs and the driver.
use_test_layer() { export OPENCL_LAYERS=$build/bin/tests/libtest_layer.so "${1?}"; }

use_pocl() {
  need_packages pocl-opencl-icd
  use_driver pocl "$(cat /etc/OpenCL/vendors/pocl.icd)"
}

use_rusticl() {
  need_packages mesa-opencl-icd
  use_driver rusticl "$(cat /etc/OpenCL/vendors/rusticl.icd)"
  export RUSTICL_ENABLE=llvmpipe
}

# Oclgrind exits with 0 whatever it finds; cleat_register_test fails a test whose output holds a finding.
use_oclgrind() {
  need_packages oclgrind
  use_driver oclgrind /usr/lib/oclgrind/liboclgrind-rt-icd.so
  export OCLGRIND_DATA_RACES=1 OCLGRIND_UNINITIALIZED=1 OCLGRIND_CHECK_API=1 OCLGRIND_MAX_ERRORS=20
  use_test_layer CLEAT_TEST_MEND_OCLGRIND=1
}

# use_conda_driver NAME PACKAGE
use_conda_driver() {
  local prefix=$root/build/runtimes/$1
  need_conda_package "$prefix" "$2" etc/OpenCL/vendors
  use_driver "$1" "$(cat "$prefix"/etc/OpenCL/vendors/"$1"*.icd)"
  # These drivers need a newer C++ library than the system's. The rest of their lib/ must not hide the system's loader.
  mkdir -p "$prefix/cxx"
  ln -sf "$prefix/lib/libstdc++.so.6" "$prefix/lib/libgcc_s.so.1" "$prefix/cxx"
  export LD_LIBRARY_PATH=$prefix/cxx${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

lists_gpu() { [[ $(clinfo --raw 2>/dev/null) == *CL_DEVICE_TYPE_GPU* ]]; }

# Selects the best GPU, unless the user has selected a device.
use_gpu() {
  local selector=${CLEAT_DEVICE:-${CTX:-gpu}}
  need_packages clinfo
  if command -v clinfo >/dev/null && ! lists_gpu; then
    # Containers often have NVIDIA's driver without the file that registers it.
    use_driver nvidia libnvidia-opencl.so.1
    lists_gpu || die "no OpenCL driver lists a GPU; './run cleat doctor' says why"
  fi
  export CLEAT_DEVICE=$selector
}
