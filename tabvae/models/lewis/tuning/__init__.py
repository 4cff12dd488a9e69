"""What we add to Lewis et al.'s models. Each addition is a setting, which the authors' sizes switch off."""
