#pragma once

/// Registers the cases whose names start with rows/, take/, bincount/ and columns/.
void add_shape_cases();
