"""Training the networks that tell what is visible of a face, and whose face it is."""
