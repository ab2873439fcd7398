"""From video to features: the stream of one video, and the runner that works through many."""
