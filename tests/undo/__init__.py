"""A property test: whatever a host has and however an apply ends, undo restores all of it."""
