"""The one stream from a video to features, which predict, extract and train all draw on."""
