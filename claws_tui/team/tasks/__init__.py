"""The task queue: adding, changing and claiming tasks."""
