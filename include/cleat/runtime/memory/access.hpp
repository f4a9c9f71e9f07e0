// How a command uses memory.
#pragma once

namespace cleat::detail {

enum class Access { read, write };

}  // namespace cleat::detail
