"""The mathematics that stages and models share."""
