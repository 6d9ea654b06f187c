"""The rejudge widget: a person grades a queue of items, and each grade goes straight to their log."""
