"""A benchmark as a Harbor task: writing the task, and grading inside its container."""
