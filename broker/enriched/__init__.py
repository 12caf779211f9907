"""The output record, its encodings and the topics that it is routed to."""
