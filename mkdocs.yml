site_name: simsnap
site_description: Save a running simulation and restore it, bit for bit.
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - tutorial.md
  - Tasks:
      - planning.md
      - resuming.md
      - training.md
      - drift.md
  - Engines:
      - engines.md
      - engines/gymnasium.md
      - engines/mujoco.md
      - engines/pybullet.md
      - engines/box2d.md
      - engines/pymunk.md
      - engines/ode.md
      - engines/ale.md
      - engines/sofa.md
      - engines/sofa-python.md
      - engines/sofa-plugins.md
      - engines/sofa-proposal.md
      - versions.md
  - Reference:
      - api.md
      - exactness.md
      - installing.md
      - command.md
      - manager.md
      - branching.md
      - verify.md
      - viewer.md
      - format.md
      - performance.md
  - For contributors:
      - architecture.md
      - adding-an-engine.md
validation:
  omitted_files: warn
  anchors: warn
  # Pages also link to examples and source outside docs/. tests/test_manual.py checks those.
  not_found: ignore
  unrecognized_links: ignore
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            merge_init_into_class: true
