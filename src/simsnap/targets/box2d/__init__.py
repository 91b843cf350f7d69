"""What the command and the benchmark need of Box2D."""
