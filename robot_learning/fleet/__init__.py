"""Robots that teach one another, over any channel that broadcasts bytes and may lose them."""
