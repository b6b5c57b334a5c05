"""A structural model of a series: the model with tied precisions, whose terms are walks, seasons and inputs."""
