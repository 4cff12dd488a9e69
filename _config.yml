title: tabvae
author: the tabvae authors
copyright: "2026"
only_build_toc_files: true

execute:
  execute_notebooks: force
  raise_on_error: true
  timeout: 900
  stderr_output: error

parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]

latex:
  use_jupyterbook_latex: false  # it would number the figures, whatever `numfig` says

bibtex_bibfiles: [references.bib]

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
  local_extensions:
    always_rebuild: book/_ext
    explorables: book/_ext
    figure_pdfs: book/_ext
    site_setup: book/_ext
    two_at_a_time: book/_ext
  recursive_update: true
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    copybutton_prompt_text: '>>> |\.\.\. '
    copybutton_prompt_is_regexp: true
    default_role: code
    myst_heading_anchors: 3
    nb_ipywidgets_js: {}  # a form needs a running notebook, and these scripts would come from another host
    nb_render_markdown_format: myst
    napoleon_use_ivar: true
    numfig: false  # our numbers would be mistaken for the papers'
    bibtex_reference_style: author_year
    html_show_search_summary: false  # each summary is fetched, which fails on a site that is opened from disk
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
