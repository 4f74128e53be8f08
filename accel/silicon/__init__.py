"""From a design to silicon: the files for a board flow, and area and clock reports."""
