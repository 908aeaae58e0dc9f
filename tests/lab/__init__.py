"""QEMU nodes with real kernels, cabled only to each other. docs/lab.md is the manual."""
