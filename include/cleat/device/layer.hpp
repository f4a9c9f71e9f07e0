// Platforms, devices, and the choice among them.
#pragma once

#include <cleat/device/config.hpp>
#include <cleat/device/device.hpp>
#include <cleat/device/fp64.hpp>
#include <cleat/device/visible.hpp>
