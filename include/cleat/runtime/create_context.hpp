// The usual way to start.
#pragma once

#include <cleat/device/visible.hpp>
#include <cleat/runtime/context.hpp>

namespace cleat {

/// A context on the device that the selector names. With no selector it asks, if there is a choice and a terminal,
/// and otherwise takes the best device.
CLEAT_API Context create_some_context(const Config& config = {});

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/device/choose.hpp>

namespace cleat {

CLEAT_API Context create_some_context(const Config& config) { return Context(detail::choose_devices(config), config); }

}  // namespace cleat
#endif
