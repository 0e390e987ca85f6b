"""The command line. Only this layer knows the environment, the clock and the terminal."""
