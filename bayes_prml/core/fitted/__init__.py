"""Fitted models as frozen records: all that a prediction needs, and what the model file holds.

The fields of these records are part of the file's format, which docs/model-format.md describes.
"""
