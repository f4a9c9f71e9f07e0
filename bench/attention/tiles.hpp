#pragma once

/// Registers the cases whose names start with tiles/.
void add_tile_cases();
