"""The one LLM client (`client.Client`), with its cache, prices and batches. It knows no task."""
