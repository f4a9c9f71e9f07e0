// The one place that includes OpenCL. Settings that the user has already made are kept.
#pragma once

#if !defined(CL_HPP_TARGET_OPENCL_VERSION) && defined(CL_TARGET_OPENCL_VERSION)
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#elif !defined(CL_HPP_TARGET_OPENCL_VERSION)
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#if !defined(CL_HPP_MINIMUM_OPENCL_VERSION)
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif

#if !__has_include(<CL/opencl.hpp>)
#error "cleat needs Khronos OpenCL-CLHPP. On Debian or Ubuntu: apt install opencl-clhpp-headers ocl-icd-opencl-dev"
#endif
#include <CL/opencl.hpp>

#if CL_HPP_TARGET_OPENCL_VERSION < 120
#error "cleat needs CL_HPP_TARGET_OPENCL_VERSION to be 120 or later"
#endif
