"""The one page that shows every kind of question, and the one handler of its keys."""
