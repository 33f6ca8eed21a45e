"""The NumPyro models, their priors and their array inputs."""
