"""What the commands do, from paths to files on disk."""
