"""Where a launch's cycles go, and where a program's time goes."""
