"""The one way from a segment to its checked translation."""
