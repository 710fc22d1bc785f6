"""Models inside other libraries. Each module needs the optional extra of its own name."""
