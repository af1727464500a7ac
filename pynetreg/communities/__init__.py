"""Community detection, a file a method."""
