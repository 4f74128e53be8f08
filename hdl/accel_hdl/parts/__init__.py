"""Parts of datapaths, which the built-in kernels share with yours. docs/parts.md lists them."""
