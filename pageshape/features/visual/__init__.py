"""What a visitor sees: the boxes of a drawn page, and the traits that follow from them. Pure."""
