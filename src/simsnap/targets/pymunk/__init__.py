"""What the command and the benchmark need of Pymunk."""
