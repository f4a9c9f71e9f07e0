// Everything a test of device code needs. Tests of host code can include the single headers instead.
#pragma once

#include <doctest/doctest.h>

#include "support/compare.hpp"
#include "support/device.hpp"
#include "support/environment.hpp"
#include "support/process.hpp"
#include "support/random.hpp"
#include "support/skip.hpp"
