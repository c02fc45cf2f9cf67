"""What every other package builds on: boxes, images, files, settings and threads."""
