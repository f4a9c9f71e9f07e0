// Arrays, views, expressions and reductions.
#pragma once

#include <cleat/array/array.hpp>
#include <cleat/array/create.hpp>
#include <cleat/array/math.hpp>
#include <cleat/array/operators.hpp>
#include <cleat/array/print.hpp>
#include <cleat/array/reduce.hpp>
