"""Reading the AU scores of other programs: OpenFace and py-feat."""
