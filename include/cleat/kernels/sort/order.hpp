// The direction of a sort.
#pragma once

namespace cleat {

enum class Order { ascending, descending };

}  // namespace cleat
