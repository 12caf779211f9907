"""Light curves: their type, their merge rule, their store and their tables."""
