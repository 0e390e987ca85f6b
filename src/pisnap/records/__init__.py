"""The plain values that readers produce and accounting consumes."""
