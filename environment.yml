name: tabvae
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu>=2.9
  - pip
  - pip:
      - --editable .[test]
