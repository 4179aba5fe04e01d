"""What pages and the API both need of HTTP, including the parts that live outside Django."""
