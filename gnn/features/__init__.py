"""The features that two tasks or more share."""
