"""What puts work in: the command line, the supervisor and the demo."""
