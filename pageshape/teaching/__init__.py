"""The user's labels, the model's life cycle, and giving stored pages their categories."""
