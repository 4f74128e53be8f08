"""What PoCL reports of all its built-in kernels."""

VERSION = "1.2.0"
