"""The document record, file readers and writers, and HTML to text."""
