# The keys are those of the section `splitter` in docs/parameters.md.
scenes: 80000
epochs: 30
steps: 500
lr: 0.005
seed: 0
