"""From a light curve to class probabilities with their uncertainty."""
