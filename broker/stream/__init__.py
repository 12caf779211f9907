"""The two Kafka stages, their supervisor and the clients around them."""
