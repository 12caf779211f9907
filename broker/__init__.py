"""An alert broker for ZTF and Rubin that classifies with Bayesian neural networks."""
