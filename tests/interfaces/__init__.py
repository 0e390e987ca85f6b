"""The command line, the Python API, the package for Pi and the manual."""
